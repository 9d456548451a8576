#pragma once

// All of uet, and the parts of Asio that nearly every program needs beside it.

// A standard header comes first, or Asio 1.22 does not see aligned_alloc, and allocates otherwise than the library.
#include <cstdlib>
// Asio
#include <asio/buffer.hpp>
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <uet/endpoint.hpp>
