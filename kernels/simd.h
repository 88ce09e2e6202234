#pragma once

// Compiles a function once for each vector width. The loader picks the widest that the processor has.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define STOWAGE_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define STOWAGE_VECTORISED
#endif
