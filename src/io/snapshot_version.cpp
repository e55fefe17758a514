#include "io/snapshot_version.hpp"

#include "core/format.hpp"

namespace renshu::detail {

void refuse_later_snapshot(const Bundle& snapshot, const std::filesystem::path& file) {
  const auto version = snapshot.texts.find(snapshot_version_key);
  if (version == snapshot.texts.end() || version->second == snapshot_version) return;
  fail<MismatchError>("{} has snapshot format {}, and this Renshu reads up to {}; use a newer one", file,
                      version->second, snapshot_version);
}

}  // namespace renshu::detail
