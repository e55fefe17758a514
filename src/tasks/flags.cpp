#include "tasks/front/flags.hpp"

#include <map>

#include <renshu/graph/graph.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/tasks/image_classification.hpp>
#include <renshu/tasks/segmentation.hpp>
#include <renshu/tasks/text_classification.hpp>
#include <renshu/tensor/creation.hpp>

#include "tasks/config_file.hpp"

namespace renshu::flags {
namespace {

using tasks::model_placeholder;

std::vector<Flag> joined_flags(std::initializer_list<std::vector<Flag>> parts) {
  std::vector<Flag> all;
  for (const std::vector<Flag>& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// A flag that is one of two answers to a question.
template <class Target>
Value choice(Target& target, bool answer) {
  return {"", [&target, answer](const std::string& /*nothing*/) { target = answer; }, Value::Count::none};
}

/// Names between commas. A backslash makes the next character part of a name.
Value name_list(std::vector<std::string>& target) {
  return {"A,B,...", [&target](const std::string& typed) {
            target = {""};
            for (std::size_t i = 0; i < typed.size(); ++i) {
              if (typed[i] == ',') {
                target.emplace_back();
              } else {
                target.back() += typed[typed[i] == '\\' && i + 1 < typed.size() ? ++i : i];
              }
            }
          }};
}

/// Numbers between commas, or the word "none".
template <class Number, class Target>
Value number_list(Target& target) {
  return {std::is_integral_v<Number> ? "N,N,..." : "X,X,...", [&target](const std::string& typed) {
            std::vector<std::string> parts;
            if (typed != "none") name_list(parts).read(typed);
            std::vector<Number> values;
            for (const std::string& part : parts) number<Number>(values.emplace_back()).read(part);
            target = values;
          }};
}

/// One side, or a height and a width as in 360x480 or 360,480.
Value size_2d(std::optional<Size2d>& target) {
  return {"N|HxW", [&target](const std::string& typed) {
            const std::size_t cross = typed.find_first_of("x,");
            Size2d sides;
            number<std::int64_t>(sides.height).read(typed.substr(0, cross));
            number<std::int64_t>(sides.width).read(cross == std::string::npos ? typed : typed.substr(cross + 1));
            target = sides;
          }};
}

Value random_crop(std::optional<RandomCrop>& target) {
  return {"NAME", [&target](const std::string& typed) {
            const std::map<std::string, RandomCrop> kinds{
                {"none", RandomCrop::none}, {"resized", RandomCrop::resized}, {"padded", RandomCrop::padded}};
            if (!kinds.contains(typed)) throw ArgumentError{"cannot be '" + typed + "'; it is none, resized or padded"};
            target = kinds.at(typed);
          }};
}

Value precision(Precision& target) {
  return {"NAME", [&target](const std::string& typed) {
            try {
              target = parse_precision(typed);
            } catch (const ArgumentError&) {
              throw ArgumentError{"cannot be '" + typed + "'; it is f32, bf16 or fp16"};
            }
          }};
}

Value class_weights(SegmentationTrainOptions& options) {
  return {"X,X,...", [&options](const std::string& typed) {
            options.balance_classes = typed == "balanced";
            if (!options.balance_classes) number_list<double>(options.class_weights).read(typed);
          }};
}

/// NAME=VALUE, where the value is true, false, a number or an .npy file.
Value constant_input(Example& constants) {
  const auto read = [&constants](const std::string& typed) {
    const std::size_t equals = typed.find('=');
    if (equals == 0 || equals == std::string::npos) throw ArgumentError{"needs NAME=VALUE, but got '" + typed + "'"};
    const std::string name = typed.substr(0, equals);
    const std::string value = typed.substr(equals + 1);
    if (constants.contains(name)) throw ArgumentError{"names '" + name + "' twice"};
    const auto parse = [&](auto& target) {
      const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), target);
      return error == std::errc{} && end == value.data() + value.size();
    };
    std::vector<Field> fields = constants.fields();
    if (value == "true" || value == "false") {
      fields.emplace_back(name, value == "true");
    } else if (std::int64_t whole = 0; parse(whole)) {
      fields.emplace_back(name, whole);
    } else if (double real = 0; parse(real)) {
      fields.emplace_back(name, full({}, real, DType::f64));
    } else if (value.ends_with(".npy")) {
      fields.emplace_back(name, load_npy(value));
    } else {
      throw ArgumentError{"needs true, false, a number or an .npy file after the =, but got '" + value + "'"};
    }
    constants = Example{std::move(fields)};
  };
  return {"NAME=VALUE", read, Value::Count::repeated};
}

Value value_names(std::vector<std::string>& target) {
  return {"NAME", [&target](const std::string& typed) { target.push_back(typed); }, Value::Count::repeated};
}

Flag val_share_flag(std::optional<double>& share) {
  return {"--val-share", number<double>(share), "Held out if there is no validation data (default: 0.1)"};
}

std::vector<Flag> network_flags(NetworkTrainOptions& options) {
  return {
      val_share_flag(options.val_share),
      {"--init", text(options.init, model_placeholder), "Start a built-in network from these weights"},
      {"--width", number<double>(options.width), "Multiplies a random backbone's channels (default: 1)"},
      {"--optimizer", text(options.optimizer), "adamw or sgd (default: adamw)"},
      {"--momentum", number<double>(options.momentum), "SGD's (default: 0.9)"},
      {"--weight-decay", number<double>(options.weight_decay), "Not of biases and norms (default: 0.01; SGD 4e-5)"},
      {"--schedule", text(options.schedule), "Of the rate: poly, step or constant (default: poly)"},
      {"--poly-power", number<double>(options.poly_power), "The power of poly (default: 0.9)"},
      {"--decay-every", number<std::int64_t>(options.decay_every), "Steps between the drops of step (default: 2000)"},
      {"--decay-factor", number<double>(options.decay_factor), "What each drop multiplies by (default: 0.1)"},
      {"--slow-start-steps", number<std::int64_t>(options.slow_start_steps),
       "Steps at a lower rate first (default: 0)"},
      {"--slow-start-lr", number<double>(options.slow_start_lr), "That rate (default: a tenth of --lr)"},
      {"--freeze-batch-norm", choice(options.freeze_batch_norm, true),
       "Keep its statistics (default: from a checkpoint, in batches below 4)"},
      {"--no-freeze-batch-norm", choice(options.freeze_batch_norm, false), "Learn them", false, "--freeze-batch-norm"},
      {"--last-layer-multiplier", number<double>(options.last_layer_multiplier),
       "Of the rate after the backbone (default: 5 or 10 from a checkpoint, else 1)"},
      {"--new-last-layers", toggle(options.new_last_layers), "Start those layers at random, even if stored ones fit"},
      {"--logits-only", toggle(options.logits_only), "Count only the logits' layer as the last layers"}};
}

template <class Target>
std::vector<Flag> flip_flags(Target& flip) {
  return {{"--flip", choice(flip, true), "Mirror half of the images (default: whenever they are cropped at random)"},
          {"--no-flip", choice(flip, false), "Mirror none", false, "--flip"}};
}

std::vector<Flag> form_flags(DeepLabForm& form) {
  return {{"--output-stride", number<std::int64_t>(form.output_stride), "8, 16 or 32 (default: 16)"},
          {"--atrous-rates", number_list<std::int64_t>(form.atrous_rates),
           "ASPP's, or none (default: 6,12,18 at stride 16 and crop 513)"},
          {"--decoder", choice(form.decoder, true), "Add that of v3+ (default: but for MobileNetV2)"},
          {"--no-decoder", choice(form.decoder, false), "Leave it out", false, "--decoder"},
          {"--multi-grid", number_list<std::int64_t>(form.multi_grid),
           "Multiply the last stage's dilations, such as 1,2,4"},
          {"--cell", path(form.cell), "The JSON of a dense prediction cell, in place of ASPP"}};
}

std::vector<Flag> crop_and_loss_flags(SegmentationTrainOptions& options) {
  return {{"--crop", size_2d(options.crop), "What is trained on (default: 225, or small images' size)"},
          {"--base-scale", number<double>(options.base_scale), "Resize all images by this, now and later (default: 1)"},
          {"--min-scale", number<double>(options.min_scale), "The least random scale (default: 0.75)"},
          {"--max-scale", number<double>(options.max_scale), "The greatest (default: 1.5)"},
          {"--scale-step", number<double>(options.scale_step), "Between scales, or 0 for any (default: 0.25)"},
          {"--class-weights", class_weights(options), "One per class, balanced or none (default: balanced)"},
          {"--hard-pixels", number<double>(options.hard_pixels), "Learn only from this share of pixels, the hardest"},
          {"--hard-pixel-steps", number<std::int64_t>(options.hard_pixel_steps),
           "Steps over which the share falls to that (default: 0)"}};
}

std::vector<Flag> regression_flags(TextDataOptions& table) {
  return {{"--regression", choice(table.regression, true), "The labels are scores"},
          {"--classification", choice(table.regression, false), "They are classes", false, "--regression"}};
}

template <class Options>
std::vector<Flag> tokenizing_flags(Options& options, const std::string& usual_length) {
  return {{"--max-length", number<std::int64_t>(options.max_length),
           "Tokens kept of a row (default: " + usual_length + ")"},
          {"--mecab-dic", path(options.mecab_dic), "The dictionary of a Japanese tokenizer"}};
}

std::vector<Flag> fine_tuning_flags(TextTrainOptions& options) {
  return {
      {"--model-config", text(options.model_config, model_placeholder), "Another config.json than the model's"},
      {"--tokenizer", text(options.tokenizer, model_placeholder), "Another tokenizer than the model's"},
      {"--warmup", number<double>(options.warmup), "Steps of warm-up, or below 1 their share (default: 0.1)"},
      {"--weight-decay", number<double>(options.weight_decay), "Of all but biases and norms (default: 0.01)"},
      {"--clip-norm", number<double>(options.clip_norm), "The gradients' largest norm; 0 for none (default: 1)"},
      {"--adam-beta1", number<double>(options.adam_beta1), "The decay of the gradient's average (default: 0.9)"},
      {"--adam-beta2", number<double>(options.adam_beta2), "The decay of its square's average (default: 0.999)"},
      {"--adam-eps", number<double>(options.adam_eps), "Added to the denominator (default: 1e-8)"},
      {"--freeze-layers", number<std::int64_t>(options.freeze_layers), "Freeze the embeddings and the lowest N layers"},
      {"--best-metric", text(options.best_metric),
       "Chooses the model to keep: f1, loss, last... (default: the main one)"}};
}

}  // namespace

std::vector<Flag> of(TrainSettings& settings) {
  Value snapshot = text(settings.resume, "[SNAPSHOT]");
  snapshot.count = Value::Count::one_or_none;
  return {
      {"--data", path(settings.data),
       "A folder of images or of splits, or an IDX, TSV, CSV or JSON Lines file (required)"},
      {"--val", path(settings.val), "Validation data (default: the validation or test split)"},
      {"--train-split", text(settings.train_split), "The split to train on (default: train)"},
      {"--val-split", text(settings.val_split), "The split to validate on"},
      {"--model", text(settings.model, model_placeholder), "One of those below, or a saved model or Hub id (required)"},
      {"--out", path(settings.out), "The run's folder (default: result)"},
      {"--epochs", number<double>(settings.epochs),
       "Passes over the data (default: 5, or more of few images; mlp 20; text 3)"},
      {"--steps", number<std::int64_t>(settings.steps), "Updates to do", false, "--epochs"},
      {"--batch-size", number<std::int64_t>(settings.batch_size),
       "Examples per batch (default: from 4 to 100, by task and model)"},
      {"--accumulation", number<std::int64_t>(settings.accumulation), "Batches per update (default: 1)"},
      {"--micro-batch-size", number<std::int64_t>(settings.micro_batch_size),
       "Examples per pass, to save memory (default: as many as fit)"},
      {"--eval-batch-size", number<std::int64_t>(settings.eval_batch_size),
       "The same in evaluation (default: 250; large images 16; text 32)"},
      {"--lr", number<double>(settings.lr), "The learning rate (default: by task and model)"},
      {"--precision", precision(settings.precision), "Of products in training: f32, bf16 or fp16 (default: f32)"},
      {"--seed", number<std::uint32_t>(settings.seed), "Decides first weights and order (default: 0)"},
      {"--resume", snapshot, "Go on from a snapshot (default: the newest in --out)"},
      {"--overwrite", toggle(settings.overwrite), "Replace an earlier run in --out", false, "--resume"},
      {"--config", {"FILE", [](const std::string& /*read_last*/) {}}, "A TOML file of flags; those typed here win"},
      {"--log-every", number<std::int64_t>(settings.log_every), "Log every N steps as well as every epoch"},
      {"--eval-every", number<std::int64_t>(settings.eval_every), "Evaluate every N steps as well"},
      {"--save-every", number<std::int64_t>(settings.save_every), "Save a snapshot every N steps as well"},
      {"--keep-snapshots", number<std::int64_t>(settings.keep_snapshots),
       "How many of the newest to keep (default: 2)"},
      {"--tensorboard", toggle(settings.tensorboard), "Write curves for TensorBoard too"},
      {"--sync-batch-norm", choice(settings.sync_batch_norm, true), "Under mpirun, normalize over all ranks (default)"},
      {"--no-sync-batch-norm", choice(settings.sync_batch_norm, false), "Normalize each rank's part alone", false,
       "--sync-batch-norm"}};
}

std::vector<Flag> of(ImageTrainOptions& options) {
  return joined_flags(
      {network_flags(options.network),
       {{"--labels", name_list(options.labels), "The names of the classes, in order"}},
       flip_flags(options.flip),
       {{"--image-size", size_2d(options.image_size), "What the network sees (default: its own, or small images')"},
        {"--random-crop", random_crop(options.random_crop),
         "none, resized or padded (default: resized; for small images none)"}}});
}

std::vector<Flag> of(SegmentationTrainOptions& options) {
  return joined_flags({network_flags(options.network), of(options.masks), form_flags(options.form),
                       flip_flags(options.flip), crop_and_loss_flags(options)});
}

std::vector<Flag> of(TextTrainOptions& options) {
  return joined_flags({of(options.table),
                       of_labels(options.table),
                       regression_flags(options.table),
                       {val_share_flag(options.val_share)},
                       tokenizing_flags(options, "128"),
                       fine_tuning_flags(options)});
}

std::vector<Flag> of(SegmentationDataOptions& masks) {
  return {{"--labels", name_list(masks.labels), "The names of the classes, in order"},
          {"--labels-file", path(masks.labels_file), "Classes and their colours, in place of labels.txt"},
          {"--ignore-label", number<int>(masks.ignore_label),
           "The value in masks that counts for no class (default: 255)"}};
}

std::vector<Flag> of(SegmenterOptions& options) {
  return {
      {"--scales", number_list<double>(options.scales), "Average over these sizes, such as 0.75,1,1.25 (default: 1)"},
      {"--flip", toggle(options.flip), "Average over the mirrored image too"},
      {"--tile", number<std::int64_t>(options.tile), "The longest side in one pass (default: 2049, or what fits)"},
      {"--output-stride", number<std::int64_t>(options.output_stride), "8, 16 or 32 (default: as in training)"}};
}

std::vector<Flag> of(TextClassifierOptions& options) {
  return joined_flags({tokenizing_flags(options, "as in training"),
                       {{"--batch-size", number<std::int64_t>(options.batch_size), "Texts per pass (default: 32)"}}});
}

std::vector<Flag> of(TextDataOptions& options) {
  return {
      {"--text-column", text(options.text_column, "COLUMN"), "By its name, or its number from 1 (default: inferred)"},
      {"--pair-column", text(options.pair_column, "COLUMN"), "The second text of a pair"},
      {"--header", choice(options.header, true), "A row names the columns"},
      {"--no-header", choice(options.header, false), "No row does", false, "--header"},
      {"--delimiter", text(options.delimiter), "tab, comma, semicolon, or none for whole lines"},
      {"--encoding", text(options.encoding), "Such as cp932 (default: UTF-8, or UTF-16 with a BOM)"},
      {"--glue", text(options.glue), "Take the layout and metrics of a GLUE task, such as mrpc"}};
}

std::vector<Flag> of_labels(TextDataOptions& table) {
  return {{"--label-column", text(table.label_column, "COLUMN"), "The label or score"},
          {"--labels", name_list(table.labels), "The classes, in order; any other makes a bad row"},
          {"--skip-bad-rows", toggle(table.skip_bad_rows), "Leave bad rows out, and count them"}};
}

std::vector<Flag> of(ImageAnalysisOptions& options) {
  return joined_flags(
      {{{"--image-size", size_2d(options.image_size), "Of the input (default: the model's own; DeepLab 513)"},
        {"--classes", number<std::int64_t>(options.classes),
         "Of a built-in model (default: DeepLab 21; backbones 1000)"},
        {"--width", number<double>(options.width), "Multiplies a built-in backbone's channels (default: 1)"}},
       form_flags(options.form)});
}

std::vector<Flag> of(HubOptions& options) {
  return {{"--revision", text(options.revision), "The branch, tag or commit of a Hub id (default: main)"},
          {"--cache-dir", path(options.cache_dir), "Where downloads are kept (default: the Hub's own cache)"}};
}

std::vector<Flag> of(GraphOptions& options) {
  return {{"--output", value_names(options.outputs), "End at this value, and not at the graph's own outputs"},
          {"--start", value_names(options.starts), "Start at this value, which is then an input"},
          {"--constant", constant_input(options.constants), "Fix an input to true, false, a number or an .npy file"}};
}

}  // namespace renshu::flags
