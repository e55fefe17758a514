#include <array>

#include <renshu/distributed/communicator.hpp>
#include <renshu/io/archive.hpp>
#include <renshu/train/summary.hpp>

#include "distributed/plain_bytes.hpp"

namespace renshu {
namespace {

// Bounds the memory that waiting values hold. When they are read makes no difference to the sums.
constexpr std::size_t most_unread = 256;

}  // namespace

void Summary::Total::read() {
  for (const Reported& reported : unread) {
    if (reported.value.device() == Device::meta() || reported.weight.device() == Device::meta()) continue;
    const double share = reported.weight.item();
    if (share == 0) continue;
    weighted_sum += reported.value.item() * share;
    weight += share;
  }
  unread.clear();
}

void Summary::add(const Observation& observation) {
  for (const auto& [key, reported] : observation) add(key, reported);
}

void Summary::add(const std::string& key, const Reported& reported) {
  if (reported.value.numel() != 1 || reported.is_counted) return;
  Total& total = totals_[key];
  total.unread.push_back(reported);
  if (total.unread.size() >= most_unread) total.read();
}

void Summary::join(const Communicator& ranks) {
  if (ranks.size() == 1) return;
  std::string own;
  for (auto& [key, total] : totals_) {
    total.read();
    detail::append_plain(own, std::array{total.weighted_sum, total.weight});
    own += key + '\0';
  }
  clear();
  for (const std::string& bytes : ranks.gather(own)) {
    for (std::string_view left = bytes; !left.empty();) {
      const auto [weighted_sum, weight] = detail::take_plain<std::array<double, 2>>(left);
      const std::string key{left.substr(0, left.find('\0'))};
      left.remove_prefix(key.size() + 1);
      totals_[key].weighted_sum += weighted_sum;
      totals_[key].weight += weight;
    }
  }
}

Metrics Summary::means() {
  Metrics result;
  for (auto& [key, total] : totals_) {
    total.read();
    if (total.weight != 0) result[key] = total.weighted_sum / total.weight;
  }
  return result;
}

void Summary::serialize(Archive archive) {
  constexpr std::string_view sum_suffix = "/sum";
  if (archive.loading()) {
    clear();
    for (const std::string& name : archive.names()) {
      if (name.ends_with(sum_suffix)) totals_[name.substr(0, name.size() - sum_suffix.size())] = {};
    }
  } else if (!archive.saving()) {
    return;  // any keys will do, so there is nothing to check
  }
  for (auto& [key, total] : totals_) {
    total.read();
    archive(key + std::string{sum_suffix}, total.weighted_sum);
    archive(key + "/weight", total.weight);
  }
}

}  // namespace renshu
