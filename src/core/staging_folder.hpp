#pragma once

#include <filesystem>

namespace renshu::detail {

/// A temporary folder beside a file, in which its successor can be written and read again, with companions that refer
/// to it by name. Without `commit` nothing is left behind. Every failure is an OutputError.
class StagingFolder {
 public:
  /// Makes missing folders. If `path` is a link, the file that it leads to is the one replaced.
  explicit StagingFolder(const std::filesystem::path& path);
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder();

  /// Where the successor is to be written.
  std::filesystem::path file() const { return folder_ / target_.filename(); }

  /// Moves the companions and then the file into place.
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path folder_;
};

}  // namespace renshu::detail
