#include <bit>
#include <cmath>
#include <mutex>
#include <numbers>
#include <numeric>
#include <utility>

#include <renshu/core/random.hpp>

#include "core/format.hpp"
#include "core/philox.hpp"
#include "core/random_state.hpp"
#include "core/ranks.hpp"

namespace renshu {
namespace {

// The counter's upper half keeps derived keys apart from the numbers that a stream gives out.
enum class Use : std::uint8_t { number, purpose, fork };

std::uint64_t mix(std::uint64_t key, std::uint64_t counter, Use use) noexcept {
  const auto words = detail::philox(key, counter, static_cast<std::uint64_t>(use));
  return (std::uint64_t{words[1]} << 32U) | words[0];
}

struct SharedState {
  std::mutex mutex;
  detail::RandomState state;
};

SharedState& shared() {
  static SharedState instance;
  return instance;
}

thread_local detail::RandomState* scoped_state = nullptr;

RandomStream draw(detail::RandomState& state, std::string_view purpose) {
  const RandomStream common = RandomStream{state.seed, purpose}.fork(state.draws[std::string{purpose}]++);
  const int rank = detail::RankRandomScope::rank();
  // A state of its own, such as a sample's, gives the same on every rank.
  return rank == 0 || scoped_state != nullptr || purpose == "init" ? common : common.fork(-rank);
}

}  // namespace

RandomStream::RandomStream(std::uint64_t seed, std::string_view purpose) noexcept : key_(seed) {
  for (const char letter : purpose) key_ = mix(key_, static_cast<unsigned char>(letter), Use::purpose);
}

RandomStream RandomStream::fork(std::int64_t index) const noexcept {
  return {mix(key_, static_cast<std::uint64_t>(index), Use::fork), ""};
}

std::uint64_t RandomStream::bits() noexcept { return mix(key_, position_++, Use::number); }

double RandomStream::uniform(double low, double high) noexcept {
  return low + (high - low) * (static_cast<double>(bits() >> 11U) * 0x1p-53);
}

double RandomStream::normal(double mean, double stddev) noexcept {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return mean + stddev * radius * std::cos(2 * std::numbers::pi * uniform());
}

std::int64_t RandomStream::below(std::int64_t bound) {
  if (bound <= 0) detail::fail<ArgumentError>("cannot draw an integer below {}: the bound must be positive", bound);
  const auto limit = static_cast<std::uint64_t>(bound);
  const std::uint64_t mask = std::bit_ceil(limit) - 1;
  std::uint64_t value = bits() & mask;
  while (value >= limit) value = bits() & mask;
  return static_cast<std::int64_t>(value);
}

std::vector<std::int64_t> RandomStream::permutation(std::int64_t count) {
  if (count < 0) detail::fail<ArgumentError>("cannot shuffle {} items", count);
  std::vector<std::int64_t> order(static_cast<std::size_t>(count));
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t left = count; left > 1; --left) std::swap(order[left - 1], order[below(left)]);
  return order;
}

void set_seed(std::uint64_t seed) { detail::set_random_state({.seed = seed, .draws = {}}); }

std::uint64_t current_seed() {
  const std::scoped_lock lock{shared().mutex};
  return shared().state.seed;
}

RandomStream next_random_stream(std::string_view purpose) {
  if (scoped_state != nullptr) return draw(*scoped_state, purpose);
  const std::scoped_lock lock{shared().mutex};
  return draw(shared().state, purpose);
}

namespace detail {

RandomState random_state() {
  const std::scoped_lock lock{shared().mutex};
  return shared().state;
}

void set_random_state(RandomState state) {
  const std::scoped_lock lock{shared().mutex};
  shared().state = std::move(state);
}

RandomScope::RandomScope(const RandomStream& root)
    : state_{.seed = root.key(), .draws = {}}, previous_(std::exchange(scoped_state, &state_)) {}

RandomScope::~RandomScope() { scoped_state = previous_; }

bool RandomScope::is_active() noexcept { return scoped_state != nullptr; }

}  // namespace detail
}  // namespace renshu
