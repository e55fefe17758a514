#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <renshu/tensor/tensor.hpp>

// Readers make CPU tensors, and throw InputError, naming the file, for one that is missing, damaged or of another
// format. None runs anything that a file holds. Writers are atomic, and throw OutputError.
namespace renshu {

/// Named tensors and named texts: the contents of an .npz, .safetensors or PyTorch file, or of a TensorFlow checkpoint.
struct Bundle {
  std::map<std::string, Tensor, std::less<>> tensors{};     ///< The arrays.
  std::map<std::string, std::string, std::less<>> texts{};  ///< Single strings, or safetensors' metadata.
};

/// Says which names to read. An empty function means all.
using NameFilter = std::function<bool(std::string_view)>;

/// Reads a NumPy .npy file.
RENSHU_API Tensor load_npy(const std::filesystem::path& path);
/// Writes a NumPy .npy file.
RENSHU_API void save_npy(const std::filesystem::path& path, const Tensor& tensor);

/// Reads an IDX file, the format of MNIST, plain or gzipped.
RENSHU_API Tensor load_idx(const std::filesystem::path& path);

/// Reads an .npy or IDX file, told by its content.
RENSHU_API Tensor load_tensor(const std::filesystem::path& path);

/// Reads an .npz, .safetensors or PyTorch file, told by its content. An .npz's pickled members are passed over. Of a
/// PyTorch file the tensors are read, under their keys joined by dots; those that shared elements may still do so.
/// It also reads the variables of whatever `find_tensorflow_checkpoint` finds.
RENSHU_API Bundle load_bundle(const std::filesystem::path& path, const NameFilter& wanted = {});
/// The prefix, such as "run/model.ckpt-100", of the TensorFlow checkpoint that `path` means: that prefix, one of its
/// files, or a folder with one checkpoint or with a file "checkpoint" that names one. Nothing if it means none. Throws
/// InputError if it is unclear which one is meant.
RENSHU_API std::optional<std::filesystem::path> find_tensorflow_checkpoint(const std::filesystem::path& path);
/// Writes an uncompressed .npz file, whatever the path's suffix. The same contents give the same bytes.
RENSHU_API void save_npz(const std::filesystem::path& path, const Bundle& bundle);
/// Writes a .safetensors file.
RENSHU_API void save_safetensors(const std::filesystem::path& path, const Bundle& bundle);

}  // namespace renshu
