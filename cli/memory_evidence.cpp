#include "memory_evidence.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "core/front/bytes.hpp"

namespace renshu::cli {
namespace {

namespace fs = std::filesystem;
using Number = std::optional<std::int64_t>;

constexpr std::int64_t unlimited = std::int64_t{1} << 60;  // v1 writes a number near 2^63, and v2 "max"

/// The number after `label` at the start of a line; without a label, the file's first word.
Number number_in(const fs::path& file, const std::string& label = "") {
  std::ifstream lines{file};
  for (std::string line; std::getline(lines, line);) {
    std::int64_t value = 0;
    if (line.starts_with(label) && std::istringstream{line.substr(label.size())} >> value) return value;
  }
  return std::nullopt;
}

void read_groups(const fs::path& mount, const fs::path& path, bool is_v1, MemoryReading& reading) {
  // A container sees its own group at the mount point, whatever the path says.
  for (fs::path group = path.relative_path();; group = group.parent_path()) {
    const fs::path folder = mount / group;
    if (!reading.group_kills) {
      reading.group_kills = number_in(folder / (is_v1 ? "memory.oom_control" : "memory.events"), "oom_kill ");
    }
    const Number limit = number_in(folder / (is_v1 ? "memory.limit_in_bytes" : "memory.max"));
    if (limit && *limit < reading.group_limit.value_or(unlimited)) reading.group_limit = limit;
    if (group.empty()) return;
  }
}

/// Whether a count has gone up, if both readings have it.
std::optional<bool> has_risen(const Number& before, const Number& after) {
  return before && after ? std::optional{*after > *before} : std::nullopt;
}

std::string figures(const MemoryEvidence& evidence) {
  const Number& limit = evidence.after.group_limit;
  const Number& machine = evidence.after.machine_bytes;
  std::string text = "Its memory peaked at " + describe_bytes(evidence.peak_bytes);
  if (limit && *limit < machine.value_or(unlimited)) {
    text += ", and its cgroup's limit is " + describe_bytes(*limit);
  } else if (machine) {
    text += ", and the machine has " + describe_bytes(*machine);
  }
  return text + '.';
}

}  // namespace

MemoryReading read_memory(const fs::path& root) {
  MemoryReading reading{.machine_kills = number_in(root / "proc/vmstat", "oom_kill ")};
  if (const Number kibibytes = number_in(root / "proc/meminfo", "MemTotal:")) reading.machine_bytes = *kibibytes * 1024;

  std::ifstream lines{root / "proc/self/cgroup"};
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path)) {
    const bool is_v1 = (',' + controllers + ',').find(",memory,") != std::string::npos;
    if (is_v1 || controllers.empty())
      read_groups(root / "sys/fs/cgroup" / (is_v1 ? "memory" : ""), path, is_v1, reading);
  }
  return reading;
}

std::string explain_kill(const MemoryEvidence& evidence) {
  const auto in_group = has_risen(evidence.before.group_kills, evidence.after.group_kills);
  const auto in_machine = has_risen(evidence.before.machine_kills, evidence.after.machine_kills);
  const std::string rest = "\n  " + figures(evidence);
  const std::string cure = " Use a smaller --batch-size or model, or free some memory.";
  if (in_group == true)
    return "It ran out of memory: the kernel has just counted such a kill in its cgroup." + rest + cure;
  if (!in_group && in_machine == true) {
    return "It probably ran out of memory: the kernel has just killed a process on this machine for that." + rest +
           cure;
  }
  if (in_group || in_machine) {
    return "The kernel did not do it for lack of memory, so look for a person, a job scheduler or another limit." +
           rest;
  }
  return "This system does not tell whether memory ran out." + rest;
}

}  // namespace renshu::cli
