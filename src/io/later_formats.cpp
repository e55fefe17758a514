#include "io/later_formats.hpp"

#include "core/format.hpp"
#include "io/front/saved_model_version.hpp"

namespace renshu::detail {

void refuse_later_snapshot(const Bundle& snapshot, const std::filesystem::path& file) {
  const auto version = snapshot.texts.find(snapshot_version_key);
  if (version == snapshot.texts.end() || version->second == snapshot_version) return;
  fail<MismatchError>("{} has snapshot format {}, and this Renshu reads up to {}; use a newer one", file,
                      version->second, snapshot_version);
}

void refuse_later_model(std::int64_t version, const std::filesystem::path& config) {
  if (version <= saved_model_version) return;
  fail<InputError>("{} has format {}, and this Renshu reads up to {}; use a newer one", config, version,
                   saved_model_version);
}

}  // namespace renshu::detail
