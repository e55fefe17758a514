#pragma once

#include <map>
#include <string>
#include <vector>

#include <renshu/train/report.hpp>

namespace renshu {

class Communicator;

/// Weighted means of reported values, each over the iterations in which it appeared.
class RENSHU_API Summary {
 public:
  /// Adds every one-element value. None is read from its device yet.
  void add(const Observation& observation);
  /// Adds one value, if it has one element and has not been counted.
  void add(const std::string& key, const Reported& reported);
  /// Adds what the other ranks have added. All call it.
  void join(const Communicator& ranks);
  /// The mean of each key. A key whose weights were all zero is left out.
  Metrics means();
  /// Whether nothing has been added.
  bool empty() const noexcept { return totals_.empty(); }
  /// Starts again.
  void clear() noexcept { totals_.clear(); }
  /// Saves or restores the sums.
  void serialize(Archive archive);

 private:
  struct Total {
    double weighted_sum = 0;
    double weight = 0;
    std::vector<Reported> unread;
    void read();
  };

  std::map<std::string, Total> totals_;
};

}  // namespace renshu
