#include <renshu/io/tensor_files.hpp>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "io/file_kind.hpp"
#include "io/gzip_stream.hpp"
#include "io/idx.hpp"
#include "io/npy.hpp"
#include "io/npz.hpp"
#include "io/pytorch/torch_file.hpp"
#include "io/safetensors.hpp"
#include "io/stored_array.hpp"
#include "io/tensorflow/checkpoint.hpp"
#include "io/tensorflow/sorted_table.hpp"

// Opens a path, and hands it to the reader that its content calls for.
namespace renshu {
namespace {

using detail::FileKind;

Tensor read_npy(detail::ByteStream& stream) { return detail::read_npy_tensor(stream, detail::read_npy_header(stream)); }

}  // namespace

Tensor load_npy(const std::filesystem::path& path) {
  const detail::InputFile file{path};
  return read_npy(*detail::open_plain_or_gzip(file));
}

void save_npy(const std::filesystem::path& path, const Tensor& tensor) {
  detail::require_data(tensor, path.string());
  detail::AtomicFile file{path};
  file.write(detail::npy_header_for(tensor));
  const Tensor elements = detail::storable(tensor);
  file.write(elements.bytes());
  file.commit();
}

Tensor load_idx(const std::filesystem::path& path) {
  const detail::InputFile file{path};
  return detail::read_idx(*detail::open_plain_or_gzip(file));
}

Tensor load_tensor(const std::filesystem::path& path) {
  const detail::InputFile file{path};
  const auto stream = detail::open_plain_or_gzip(file);
  const FileKind kind = detail::file_kind(stream->first_bytes());
  if (kind == FileKind::npy) return read_npy(*stream);
  if (kind == FileKind::idx) return detail::read_idx(*stream);
  detail::fail_foreign(*stream, "an .npy or IDX file");
}

Bundle load_bundle(const std::filesystem::path& path, const NameFilter& wanted) {
  const NameFilter filter = [&](std::string_view name) { return !wanted || wanted(name); };
  const std::optional<std::filesystem::path> prefix = find_tensorflow_checkpoint(path);
  const auto read_checkpoint = [&](const std::filesystem::path& found) {
    return detail::read_checkpoint_variables(detail::read_checkpoint_index(found), filter);
  };
  // Any file may be called an index, so its content comes first.
  if (prefix && path != prefix->string() + ".index") return read_checkpoint(*prefix);
  const detail::InputFile file{path};
  detail::FileStream stream{file};
  const FileKind kind = detail::file_kind(stream.first_bytes());
  if (kind == FileKind::legacy_torch) return detail::read_legacy_torch_file(file, filter);
  if (kind == FileKind::zip && detail::is_torch_archive(file)) return detail::read_torch_archive(file, filter);
  if (kind == FileKind::zip) return detail::read_npz(file, filter);
  if (kind == FileKind::safetensors) return detail::read_safetensors(file, filter);
  if (prefix) return read_checkpoint(*prefix);
  if (detail::is_sorted_table(file)) {
    detail::fail<InputError>(
        "'{}' seems to be a checkpoint in one file, as TensorFlow wrote them before 0.12, which is not read; restore "
        "it and save it again with tf.compat.v1.train.Saver",
        path);
  }
  detail::fail_foreign(stream, "an .npz, .safetensors or PyTorch file");
}

}  // namespace renshu
