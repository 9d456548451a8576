#pragma once

// Inlines all that a function on the packet path calls. Under AddressSanitizer g++ would take minutes over that.
#ifdef __SANITIZE_ADDRESS__
#define UET_FLATTEN
#else
#define UET_FLATTEN [[gnu::flatten]]
#endif
