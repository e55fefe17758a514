// Fine-tunes DeepLab on a folder of images and masks, and then draws the classes over each image that is named.
// Its arguments are the folder and those images. Run it again to resume.
#include <iostream>

#include <renshu/renshu.hpp>

namespace rs = renshu;

int main(int argc, char** argv) {
  const rs::TrainSettings settings{.data = argc > 1 ? argv[1] : "streets",
                                   .model = "deeplab-resnet18",
                                   .out = "result",
                                   .resume = "",
                                   .print = true};
  std::cout << to_string(rs::train_segmentation(settings, {.network = {.init = "timm/resnet18.a1_in1k"}}));

  const rs::Segmenter model{"result", {.flip = true}};
  for (int i = 2; i < argc; ++i) {
    const rs::Tensor image = rs::read_image(argv[i]);
    rs::write_image("overlay" + std::to_string(i - 1) + ".png",
                    overlay_mask(image, model.predict(image), model.colors()));
  }
}
