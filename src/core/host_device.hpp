#pragma once

/// Marks a function that a graphics card runs too. One that is `constexpr` needs no mark.
#ifdef __CUDACC__
#define RENSHU_HOST_DEVICE __host__ __device__
#else
#define RENSHU_HOST_DEVICE
#endif
