#pragma once

#include <optional>
#include <string>
#include <vector>

#include "vision/data/folders.hpp"
#include "vision/data/list_files.hpp"
#include "vision/image/mask_values.hpp"

namespace renshu::detail {

struct InferredCoding {
  MaskCoding coding;
  std::string description;  ///< Such as "0 and 255 for two classes".
};

/// Decides how a data set's masks hold their classes, from all of them together and what the user has said. Throws
/// UnusableFile, for `data`, if they have colours that nothing explains.
InferredCoding infer_coding(const std::vector<const MaskCensus*>& masks, const ClassList& classes,
                            std::optional<int> ignore_label, const std::filesystem::path& data, Problems& problems);

/// What to say if the masks' only stray value is one beyond the last class, because they count from 1. Otherwise empty.
std::string describe_count_from_one(const std::vector<const MaskCensus*>& masks, const MaskCoding& coding);

}  // namespace renshu::detail
