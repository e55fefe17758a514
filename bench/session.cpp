// Times Session::run. compare_sessions.py runs it beside ONNX Runtime.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <vector>

#include <renshu/core/threads.hpp>
#include <renshu/graph/session.hpp>
#include <renshu/io/tensor_files.hpp>

namespace {

constexpr int warm_up_runs = 2;
constexpr std::size_t fewest_runs = 3;

template <class Work>
double milliseconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>{std::chrono::steady_clock::now() - start}.count();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::cerr << "usage: renshu-session-bench GRAPH FEEDS.npz THREADS SECONDS\n";
    return 2;
  }
  renshu::set_thread_count(std::stoi(argv[3]));
  const renshu::Session session{argv[1]};
  std::vector<renshu::Field> fields;
  for (const auto& [name, tensor] : renshu::load_bundle(argv[2]).tensors) fields.emplace_back(name, tensor);
  const renshu::Example feeds{fields};

  for (int run = 0; run < warm_up_runs; ++run) session.run(feeds);
  std::vector<double> times;
  for (double left = 1000 * std::stod(argv[4]); left > 0 || times.size() < fewest_runs; left -= times.back()) {
    times.push_back(milliseconds_of([&] { session.run(feeds); }));
  }
  std::ranges::sort(times);
  std::cout << "{\"run_ms\": " << (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2 << "}\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << "renshu-session-bench: " << error.what() << '\n';
  return 1;
}
