#pragma once

// When optimising, g++ takes the empty allocator inside Asio's promise handler for uninitialised memory.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <asio/use_future.hpp>
#pragma GCC diagnostic pop
