#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "backend/cpu/image_routines.hpp"
#include "backend/packed_kernels.hpp"

// The innermost loops of the kernels on packed weights, each in f32 and on one thread.
namespace renshu::backend::cpu {

/// A `Finish` from one element of the output on.
struct Epilogue {
  Epilogue() = default;
  Epilogue(const Finish& finish, std::int64_t element, std::int64_t channel)
      : bias(finish.bias.data != nullptr ? finish.bias.as<float>() + channel : nullptr),
        residual(finish.residual.data != nullptr ? finish.residual.as<float>() + element : nullptr),
        low(static_cast<float>(finish.activation.low)),
        high(static_cast<float>(finish.activation.high)) {}

  const float* bias = nullptr;
  const float* residual = nullptr;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

/// The left side of a product, read where it lies: each row is made of `count` segments from anywhere.
struct Segments {
  const float* const* starts;  ///< [count, stride]
  std::int64_t stride;
  std::int64_t count;
  std::int64_t length;
};

/// out [rows, columns] = left times the weights.
struct PanelProduct {
  float* out;
  std::int64_t out_stride;
  Segments left;
  const float* weights;  ///< As `pack_panels` writes them.
  std::int64_t rows;
  std::int64_t columns;
  Epilogue epilogue{};
};

/// The rows of the left side that are multiplied at once.
inline constexpr std::int64_t panel_tile_rows = 6;

/// Winograd's F(4 x 4, 3 x 3) evaluates at 0, at plus and minus these two, and at infinity. They round several times
/// better than 1 and 2.
inline constexpr float near_point = 0.625F;
inline constexpr float far_point = 1.5F;
inline constexpr std::int64_t large_tile_places = 36;

/// Those of one instruction set.
struct PackedRoutines {
  std::int64_t lanes;
  std::int64_t panel_columns;

  void (*multiply)(const PanelProduct& product);
  /// `ImageRoutines::blend_taps`, with an epilogue.
  void (*blend_taps)(float* targets, const float* weights, TapRun<float> run, Epilogue epilogue);
  /// Takes 6 x 6 pixels to the places of a tile, which lie `place_stride` apart.
  void (*to_places)(float* places, std::int64_t place_stride, const float* const* pixels, std::int64_t channels);
  /// Takes the places back to 4 x 4 pixels, at `offsets` from `out` and from the residual. Negative ones are left out.
  void (*from_places)(float* out, const std::int64_t* offsets, const float* places, std::int64_t place_stride,
                      std::int64_t channels, Epilogue epilogue);
};

/// Those of the instruction set that calls are dispatched to now.
const PackedRoutines& packed_routines();

}  // namespace renshu::backend::cpu
