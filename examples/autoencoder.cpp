// Trains a convolutional autoencoder to remove noise from Fashion-MNIST, and draws some results into denoised.png.
// Its argument is the number of epochs.
#include <renshu/renshu.hpp>

namespace rs = renshu;

struct Autoencoder : rs::Layer {
  const rs::Conv2dOptions halving{.stride = 2, .padding = 1};
  rs::Conv2d& down1 = add<rs::Conv2d>("down1", 1, 16, 4, halving);
  rs::Conv2d& down2 = add<rs::Conv2d>("down2", 16, 32, 4, halving);
  rs::ConvTranspose2d& up1 = add<rs::ConvTranspose2d>("up1", 32, 16, 4, halving);
  rs::ConvTranspose2d& up2 = add<rs::ConvTranspose2d>("up2", 16, 1, 4, halving);
  rs::Tensor forward(const rs::Tensor& x) override { return up2(relu(up1(relu(down2(relu(down1(x))))))); }
};

rs::Example with_noise(const rs::Example& example) {
  const rs::Tensor clean = example[0].reshape({1, 28, 28});
  return {{"noisy", clamp(clean + 0.3 * rs::randn(clean.shape()), 0, 1)}, {"clean", clean}};
}

int main(int argc, char** argv) {
  const auto [train, test] = rs::load_fashion_mnist();
  const auto model = rs::make<Autoencoder>();
  const auto loss = [=](const rs::Batch& batch) { return mse_loss((*model)(batch["noisy"]), batch["clean"]); };

  const rs::Iterator batches{train.map(with_noise), {.batch_size = 50}};
  rs::Iterator held_out{test.slice(0, 500).map(with_noise), {.batch_size = 10, .repeat = false, .shuffle = false}};
  const rs::StandardUpdater updater{batches, rs::Adam{model, {.lr = 5e-3}}, {.loss = loss}};
  rs::Trainer trainer{updater, {.stop = rs::epochs(argc > 1 ? std::stod(argv[1]) : 2)}};
  trainer.extend(rs::Evaluator{held_out, model, {.loss = loss}});
  trainer.extend(rs::LogReport{});
  trainer.extend(rs::PrintReport{{"epoch", "main/loss", "validation/main/loss"}});
  trainer.run();

  const rs::NoGrad no_grad;
  const rs::Batch shown = *held_out.begin();
  const rs::Tensor rows = rs::concat({shown["noisy"], (*model)(shown["noisy"]), shown["clean"]}, 2);
  rs::write_image("result/denoised.png", rows.permute({1, 2, 0, 3}).flatten(2));
}
