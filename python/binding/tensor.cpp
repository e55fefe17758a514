#include <renshu/core/error.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/autograd.hpp>

#include "binding/binder.hpp"
#include "binding/exchange.hpp"
#include "binding/indexing.hpp"
#include "binding/parts.hpp"
#include "binding/reductions.hpp"

namespace renshu::python {
namespace {

using Binary = Tensor (*)(const TensorOrScalar&, const TensorOrScalar&);
using InPlace = Tensor& (Tensor::*)(const TensorOrScalar&);

template <class Number>
Number only_element(const Tensor& x) {
  return unlocked([&] { return x.item<Number>(); });
}

nb::object item_of(const Tensor& x) {
  if (x.dtype() == DType::boolean) return nb::cast(only_element<bool>(x));
  return is_floating(x.dtype()) ? nb::cast(only_element<double>(x)) : nb::cast(only_element<std::int64_t>(x));
}

Tensor on_host(const Tensor& x, DType dtype) {
  return unlocked([&] { return x.detach().to(Device::cpu()).to(dtype); });
}

void bind_dtypes(nb::module_& module) {
  nb::enum_<DType>{module, "DType", docstring("", "DType").c_str()}
      .value("boolean", DType::boolean)
      .value("u8", DType::u8)
      .value("i32", DType::i32)
      .value("i64", DType::i64)
      .value("f16", DType::f16)
      .value("bf16", DType::bf16)
      .value("f32", DType::f32)
      .value("f64", DType::f64)
      .export_values();
}

void bind_views(Class<Tensor>& tensor) {
  tensor
      .def<KeepGil>("reshape",
                    [](const Tensor& x, const nb::args& sizes) {
                      const Shape shape = integers_in(sizes);
                      return unlocked([&] { return x.reshape(shape); });
                    })
      .def<KeepGil>("expand",
                    [](const Tensor& x, const nb::args& sizes) {
                      const Shape shape = integers_in(sizes);
                      return unlocked([&] { return x.expand(shape); });
                    })
      .def<KeepGil>("permute",
                    [](const Tensor& x, const nb::args& axes) {
                      const Shape order = integers_in(axes);
                      return unlocked([&] { return x.permute(Axes{std::span{order.begin(), order.end()}}); });
                    })
      .def("flatten", &Tensor::flatten, "first"_a = 0, "last"_a = -1)
      .def("squeeze", &Tensor::squeeze, "axis"_a)
      .def("unsqueeze", &Tensor::unsqueeze, "axis"_a)
      .def("transpose", &Tensor::transpose, "first"_a = -2, "second"_a = -1)
      .def("select", &Tensor::select, "axis"_a, "index"_a)
      .def(
          "to", [](const Tensor& x, DType dtype) { return x.to(dtype); }, "dtype"_a.noconvert())
      .def(
          "to", [](const Tensor& x, std::string_view device) { return x.to(Device{device}); }, "device"_a,
          "This tensor if it is on that device, and otherwise a copy there.")
      .def("contiguous", &Tensor::contiguous)
      .def("clone", &Tensor::clone)
      .def("detach", &Tensor::detach)
      .def(
          "copy_from", [](Tensor& x, const Tensor& source) { x.copy_from(source); }, "source"_a)
      .def(
          "fill", [](Tensor& x, Scalar value) { x.fill(value); }, "value"_a)
      .def<KeepGil>("__getitem__", get_item, "index"_a.none())
      .def<KeepGil>("__setitem__", set_item, "index"_a.none(), "value"_a)
      .def("__len__",
           [](const Tensor& x) {
             if (x.rank() == 0) throw DTypeError{"a tensor without axes has no length"};
             return x.size(0);
           })
      .def<KeepGil>("__iter__", [](nb::handle_t<Tensor> self) {
        const nb::object positions = helper("builtins", "range")(nb::len(self));
        return nb::typed<nb::iterator, Tensor>{
            nb::iter(helper("builtins", "map")(self.attr("__getitem__"), positions))};
      });
}

void bind_operators(Class<Tensor>& tensor) {
  const auto forward = [&](const std::string& name, Binary apply) {
    tensor.def(("__" + name + "__").c_str(), [apply](const Tensor& a, const TensorOrScalar& b) { return apply(a, b); },
               nb::is_operator{});
  };
  for (const auto& [name, apply] : std::initializer_list<std::pair<std::string, Binary>>{
           {"add", operator+}, {"sub", operator-}, {"mul", operator*}, {"truediv", operator/}, {"mod", operator%},
           {"floordiv", floor_divide}, {"pow", pow}}) {
    forward(name, apply);
    tensor.def(("__r" + name + "__").c_str(),
               [reversed = apply](const Tensor& b, const TensorOrScalar& a) { return reversed(a, b); },
               nb::is_operator{});
  }
  forward("lt", operator<);
  forward("le", operator<=);
  forward("gt", operator>);
  forward("ge", operator>=);
  tensor
      .def(
          "__eq__", [](const Tensor& a, const TensorOrScalar& b) { return a == b; }, nb::is_operator{},
          nb::sig("def __eq__(self, other: object, /) -> typing.Any"))
      .def(
          "__ne__", [](const Tensor& a, const TensorOrScalar& b) { return a != b; }, nb::is_operator{},
          nb::sig("def __ne__(self, other: object, /) -> typing.Any"))
      .def<KeepGil>("__hash__", [](const Tensor& x) { return x.id(); })
      .def(
          "__and__", [](const Tensor& a, const Tensor& b) { return a & b; }, nb::is_operator{})
      .def(
          "__or__", [](const Tensor& a, const Tensor& b) { return a | b; }, nb::is_operator{})
      .def("__matmul__", matmul, nb::is_operator{})
      .def(
          "__rmatmul__", [](const Tensor& b, const Tensor& a) { return matmul(a, b); }, nb::is_operator{})
      .def("__invert__", [](const Tensor& x) { return ~x; })
      .def("__neg__", [](const Tensor& x) { return -x; })
      .def("__abs__", [](const Tensor& x) { return abs(x); });
}

/// Python lets `total += loss` give a new tensor, so it does where writing in place would lose a gradient.
void bind_in_place(Class<Tensor>& tensor, const char* name, InPlace update, Binary apply) {
  tensor.def<KeepGil>(
      name,
      [update, apply](nb::handle_t<Tensor> self, const TensorOrScalar& other) -> nb::typed<nb::object, Tensor> {
        auto& x = nb::cast<Tensor&>(self);
        const bool is_recorded = x.requires_grad() || (!other.is_scalar() && other.tensor().requires_grad());
        // A tensor that has a gradient is being updated, and the library must say that this needs NoGrad.
        if (is_recorded && is_grad_enabled() && !x.grad().defined())
          return nb::cast(unlocked([&] { return apply(x, other); }));
        unlocked([&] { (x.*update)(other); });
        return nb::borrow(self);
      },
      nb::is_operator{});
}

void bind_conversions(Class<Tensor>& tensor) {
  tensor.def<KeepGil>("item", item_of, nb::sig("def item(self) -> typing.Any"), "The only element, as a Python number.")
      .def<KeepGil>("__float__", only_element<double>)
      .def<KeepGil>("__int__", only_element<std::int64_t>)
      .def<KeepGil>("__bool__", only_element<bool>)
      .def("__repr__", [](const Tensor& x) { return to_string(x); })
      .def<KeepGil>("__format__",
                    [](nb::handle_t<Tensor> self, const nb::str& spec) {
                      return nb::len(spec) == 0 ? nb::str{self}
                                                : nb::str{item_of(nb::cast<Tensor>(self)).attr("__format__")(spec)};
                    })
      .def<KeepGil>(
          "tolist",
          [](const Tensor& x) {
            return to_numpy(on_host(x, is_floating(x.dtype()) ? DType::f64 : x.dtype())).attr("tolist")();
          },
          nb::sig("def tolist(self) -> typing.Any"), "The elements as nested lists.")
      .def<KeepGil>(
          "numpy", to_numpy, nb::sig("def numpy(self) -> NDArray[typing.Any]"),
          "An array over the same memory, which must be on the CPU. It is read-only if the tensor requires a gradient.")
      .def<KeepGil>(
          "__array__",
          [](const Tensor& x, nb::handle dtype, std::optional<bool> copy) {
            const nb::object array = to_numpy(copy == false ? x : on_host(x, x.dtype()));
            return helper("renshu._arrays", "converted")(array, dtype, copy);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none(),
          nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None) -> "
                  "NDArray[typing.Any]"))
      .def<KeepGil>(
          "__dlpack__",
          [](const Tensor& x, const nb::kwargs& options) { return to_dlpack_source(x).attr("__dlpack__")(**options); },
          nb::sig("def __dlpack__(self, **options: typing.Any) -> typing.Any"))
      .def<KeepGil>("__dlpack_device__",
                    [](const Tensor& x) {
                      return nb::cast<std::pair<int, int>>(to_dlpack_source(x).attr("__dlpack_device__")());
                    })
      .def<KeepGil>(
          "__reduce__",
          [](const Tensor& x) {
            const nb::object array = to_numpy(on_host(x, x.dtype() == DType::bf16 ? DType::f32 : x.dtype()));
            return nb::make_tuple(helper("renshu._arrays", "unpickled"),
                                  nb::make_tuple(array, x.dtype(), x.requires_grad()));
          },
          nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));
  tensor.def<KeepGil>(
      "__array_function__",
      [](const Tensor& /*x*/, const nb::args& call) { return helper("renshu._arrays", "call_on_arrays")(*call); },
      nb::sig("def __array_function__(self, *call: typing.Any) -> typing.Any"));
  // So that `array + tensor` is ours to compute.
  tensor.raw().attr("__array_priority__") = 1000;
}

/// Any function that takes a tensor takes a copy of an array.
class AnyArray : public nb::object {
  NB_OBJECT_DEFAULT(AnyArray, object, "object", is_array)
};

}  // namespace

void bind_tensor(nb::module_& module) {
  bind_dtypes(module);
  Class<Tensor> tensor{module, "Tensor", nb::is_final{}, nb::is_weak_referenceable{}};
  tensor
      .def<KeepGil>(
          "__init__", [](Tensor* self, nb::handle data) { new (self) Tensor{to_tensor(data)}; }, "data"_a,
          "Another handle to a tensor, or a copy of anything that `renshu.tensor` takes.")
      .property("shape", &Tensor::shape)
      .property("strides", &Tensor::strides)
      .property("rank", &Tensor::rank)
      .property("dtype", &Tensor::dtype)
      .property("device", [](const Tensor& x) { return to_string(x.device()); })
      .def("size", &Tensor::size, "axis"_a)
      .property("numel", &Tensor::numel)
      .property("is_contiguous", &Tensor::is_contiguous)
      .settable(
          "requires_grad", [](const Tensor& x) { return x.requires_grad(); },
          [](Tensor& x, bool wanted) { x.requires_grad(wanted); })
      .property("grad", [](const Tensor& x) { return if_defined(x.grad()); })
      .def(
          "set_grad", [](Tensor& x, const MaybeTensor& gradient) { x.set_grad(given(gradient)); }, "gradient"_a.none())
      .def(
          "backward",
          [](const Tensor& x, const MaybeTensor& grad, bool keep_graph) {
            x.backward({.grad = given(grad), .keep_graph = keep_graph});
          },
          "grad"_a = nb::none(), nb::kw_only{}, "keep_graph"_a = false);
  bind_views(tensor);
  bind_operators(tensor);
  bind_in_place(tensor, "__iadd__", &Tensor::operator+=, operator+);
  bind_in_place(tensor, "__isub__", &Tensor::operator-=, operator-);
  bind_in_place(tensor, "__imul__", &Tensor::operator*=, operator*);
  bind_in_place(tensor, "__itruediv__", &Tensor::operator/=, operator/);
  bind_conversions(tensor);
  for_each_reduction([&](const char* name, auto reduce, const auto&... extras) {
    tensor.def(name, reduce, extras..., docstring("", name).c_str());
  });
  nb::implicitly_convertible<AnyArray, Tensor>();
}

}  // namespace renshu::python
