#pragma once

// All of uet, and the parts of Asio that nearly every program needs beside it.
#include <asio/buffer.hpp>
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <uet/endpoint.hpp>
