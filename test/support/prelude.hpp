// Comes before every source of a test program.
#pragma once

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <uet/uet.hpp>
