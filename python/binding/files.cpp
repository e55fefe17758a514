#include <renshu/core/error.hpp>
#include <renshu/io/tensor_files.hpp>

#include "binding/archive.hpp"
#include "binding/binder.hpp"
#include "binding/parts.hpp"

namespace renshu::python {
namespace {

using Path = std::filesystem::path;

class LentArchive {
 public:
  explicit LentArchive(const Archive& archive) : archive_(std::make_shared<std::optional<Archive>>(archive)) {}

  Archive& get() const {
    std::optional<Archive>& archive = *archive_;
    if (!archive) throw ArgumentError{"an archive works only inside the call of serialize that received it"};
    return *archive;
  }
  void take_back() noexcept { archive_->reset(); }

 private:
  std::shared_ptr<std::optional<Archive>> archive_;
};

template <class Value>
Value carried(const LentArchive& archive, std::string_view name, Value value) {
  archive.get()(name, value);
  return value;
}

nb::object carry(const LentArchive& archive, std::string_view name, nb::handle value) {
  if (PyBool_Check(value.ptr())) return nb::cast(carried(archive, name, nb::cast<bool>(value)));
  if (PyLong_Check(value.ptr())) return nb::cast(carried(archive, name, nb::cast<std::int64_t>(value)));
  if (PyFloat_Check(value.ptr())) return nb::cast(carried(archive, name, nb::cast<double>(value)));
  if (PyUnicode_Check(value.ptr())) return nb::cast(carried(archive, name, nb::cast<std::string>(value)));
  if (!value.is_none() && !nb::isinstance<Tensor>(value)) {
    throw DTypeError{"an archive holds a bool, an int, a float, a str, a Tensor or None, but '" + std::string{name} +
                     "' is a " + nb::inst_name(value).c_str()};
  }
  const Tensor tensor = given(nb::cast<MaybeTensor>(value));
  return nb::cast(if_defined(unlocked([&] { return carried(archive, name, tensor); })));
}

void bind_archive(nb::module_& module) {
  Class<LentArchive>{module, "Archive", "Carries an extension's state to or from a snapshot, in its `serialize`."}
      .property("saving", [](const LentArchive& archive) { return archive.get().saving(); })
      .property("loading", [](const LentArchive& archive) { return archive.get().loading(); })
      .def<KeepGil>(
          "__call__", carry, "name"_a, "value"_a.none(),
          nb::sig("def __call__(self, name: str, value: _Value) -> _Value"),
          "Saves `value` and gives it back, or gives the stored one: `self.best = archive('best', self.best)`. "
          "Its type must be the same on both occasions, but that a tensor may be None.")
      .def(
          "setting",
          [](const LentArchive& archive, std::string_view name, std::string_view value) {
            archive.get().setting(name, value);
          },
          "name"_a, "value"_a);
  module.attr("_Value") = helper("typing", "TypeVar")("_Value");
}

}  // namespace

void call_with_archive(nb::handle serialize, const Archive& archive) {
  LentArchive lent{archive};
  try {
    serialize(nb::cast(lent, nb::rv_policy::copy));
  } catch (...) {
    lent.take_back();
    throw;
  }
  lent.take_back();
}

void bind_files(nb::module_& module) {
  bind_archive(module);
  using Tensors = decltype(Bundle::tensors);
  using Texts = decltype(Bundle::texts);
  Class<Bundle>{module, "Bundle"}
      .def(
          "__init__",
          [](Bundle* self, Tensors tensors, Texts texts) { new (self) Bundle{std::move(tensors), std::move(texts)}; },
          "tensors"_a, "texts"_a = nb::dict())
      .field("tensors", &Bundle::tensors)
      .field("texts", &Bundle::texts);
  def(module, "load_tensor", load_tensor, "file"_a);
  def(module, "save_npy", save_npy, "file"_a, "tensor"_a);
  def(module, "load_bundle", [](const Path& path) { return load_bundle(path); }, "file"_a);
  def(module, "save_npz", save_npz, "file"_a, "bundle"_a);
  def(module, "save_safetensors", save_safetensors, "file"_a, "bundle"_a);
}

}  // namespace renshu::python
