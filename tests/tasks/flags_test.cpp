#include "tasks/front/flags.hpp"

#include <renshu/tasks/segmentation.hpp>
#include <renshu/tasks/text_classification.hpp>

#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

template <class Options>
Options with_flag(const std::string& name, const std::string& value) {
  Options options;
  flags::assign(flags::of(options), {{name, value}});
  return options;
}

TEST(Flags, ASwitchThatIsFalseMeansItsOpposite) {
  EXPECT_FALSE(with_flag<TrainSettings>("sync_batch_norm", "false").sync_batch_norm);
  EXPECT_EQ(with_flag<TextTrainOptions>("header", "false").table.header, false);
  EXPECT_EQ(with_flag<TextTrainOptions>("classification", "false").table.regression, true);
  EXPECT_EQ(with_flag<SegmentationTrainOptions>("no-decoder", "false").form.decoder, true);
  EXPECT_EQ(with_flag<SegmentationTrainOptions>("freeze-batch-norm", "false").network.freeze_batch_norm, false);
}

TEST(Flags, ASwitchWithoutAnOppositeIsThenLeftOut) {
  EXPECT_FALSE(with_flag<TrainSettings>("overwrite", "false").resume.has_value());
  EXPECT_FALSE(with_flag<TrainSettings>("resume", "false").overwrite);
  bool quiet = false;
  flags::assign({{"--quiet", flags::toggle(quiet), ""}, {"--verbose", flags::toggle(quiet), "", false, "--quiet"}},
                {{"verbose", "false"}});
  EXPECT_FALSE(quiet) << "a rival is no opposite";
  EXPECT_FALSE(with_flag<SegmenterOptions>("flip", "false").flip);
}

}  // namespace
}  // namespace renshu::testing
