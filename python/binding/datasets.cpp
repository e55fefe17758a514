#include <renshu/data/iterator.hpp>
#include <renshu/data/mnist.hpp>

#include "binding/binder.hpp"
#include "binding/callbacks.hpp"
#include "binding/interruptible.hpp"
#include "binding/parts.hpp"

namespace renshu::python {
namespace {

using OwnedIterator = Owned<Iterator>;

/// Where Python's `for` stands in a dataset or an epoch.
template <class Item>
struct Pass {
  std::function<std::optional<Item>()> next;
};

template <class Item>
void bind_pass(nb::module_& module, const char* name) {
  Class<Pass<Item>>{module, name, "One pass, for `for`."}
      .template def<KeepGil>("__iter__", [](nb::handle_t<Pass<Item>> self) { return self; })
      .def("__next__", [](Pass<Item>& pass) {
        auto item = pass.next();
        if (!item) throw nb::stop_iteration();
        return *item;
      });
}

Pass<Example> pass_over(const Dataset& dataset) {
  return {[dataset, walk = std::optional<Walk<Example>>{}]() mutable -> std::optional<Example> {
    if (!walk) {
      walk = dataset.begin();
    } else if (*walk != Dataset::end()) {
      ++*walk;
    }
    return *walk == Dataset::end() ? std::nullopt : std::optional{**walk};
  }};
}

Iterator& from_outside(Iterator& iterator) {
  if (on_library_thread() && iterator.options().loader_threads > 0) {
    throw ArgumentError{
        "an iterator with loader threads cannot be used on a loader thread, which would wait for itself"};
  }
  return iterator;
}

Pass<Batch> pass_over_epoch(const OwnedIterator& iterator) {
  const auto kept = std::make_shared<OwnedIterator>(Iterator{iterator});
  return {[kept, walk = std::optional<Walk<Batch>>{}]() mutable -> std::optional<Batch> {
    if (!walk) {
      walk = from_outside(*kept).begin();
    } else if (*walk != Iterator::end()) {
      ++*walk;
    }
    return *walk == Iterator::end() ? std::nullopt : std::optional{**walk};
  }};
}

Dataset from_indexable(nb::handle source, const std::string& identity) {
  if (nb::hasattr(source, "columns") || nb::isinstance<nb::dict>(source)) {
    throw DTypeError{"a table is indexed by its columns; give them to Dataset.from_tensors, in a tuple or a dict"};
  }
  const auto get = [kept = reference_to(source)](std::int64_t index) {
    return in_python([&] { return to_example(nb::object{nb::handle{kept.get()}[nb::int_{index}]}); });
  };
  return Dataset::from_function(static_cast<std::int64_t>(nb::len(source)), get, identity);
}

Generator generator_of(const Reference& open) {
  const Reference items = in_python([&] { return reference_to(nb::iter(nb::handle{open.get()}()).ptr()); });
  return [items] {
    return in_python([&]() -> std::optional<Example> {
      const nb::object item = nb::steal(PyIter_Next(items.get()));
      if (PyErr_Occurred() != nullptr) throw nb::python_error{};
      return item.is_valid() ? std::optional{to_example(item)} : std::nullopt;
    });
  };
}

Dataset from_generator(const nb::typed<nb::callable, nb::typed<nb::iterable, nb::object>()>& open,
                       std::optional<std::int64_t> size, const std::string& identity) {
  return Dataset::from_generator([kept = reference_to(open)] { return generator_of(kept); }, {size, identity});
}

void bind_examples(nb::module_& module) {
  const auto values_of = [](const Example& example) {
    std::vector<Tensor> values;
    for (const Field& field : example.fields()) values.push_back(field.value);
    return values;
  };
  Class<Example>{
      module, "Example",
      "One item of a dataset: tensors by position, and perhaps by name. It unpacks like a tuple. Wherever one is "
      "asked for, a tuple or a dict of tensors, arrays and numbers will do."}
      .def<KeepGil>(
          "__init__", [](Example* self, nb::handle fields) { new (self) Example{to_example(fields)}; }, "fields"_a,
          "From a tuple, a dict or one value.")
      .property(
          "names",
          [](const Example& example) {
            std::vector<std::string> names;
            for (const Field& field : example.fields()) names.push_back(field.name);
            return names;
          },
          "The name of each field, which may be empty.")
      .def("__getitem__", [](const Example& example, int index) { return example[index]; })
      .def("__getitem__", [](const Example& example, std::string_view name) { return example[name]; })
      .def("__contains__", &Example::contains)
      .def("__len__", [](const Example& example) { return example.fields().size(); })
      .def<KeepGil>("__iter__",
                    [=](const Example& example) {
                      return nb::typed<nb::iterator, Tensor>{nb::iter(nb::cast(values_of(example)))};
                    })
      .def("__repr__", [](const Example& example) { return to_string(example); });
  Class<Batch, Example>{module, "Batch"}
      .def<KeepGil>(
          "__init__",
          [](Batch* self, nb::handle fields, std::optional<std::int64_t> size) {
            new (self) Batch{to_batch(fields, size)};
          },
          "fields"_a, "size"_a = nb::none(), "`fields` hold `size` examples: by default as many as the first is long.")
      .property("size", &Batch::size)
      .def("to", [](const Batch& batch, std::string_view device) { return batch.to(Device{device}); }, "device"_a);
  def(module, "stack_examples", stack_examples, "examples"_a);
  def(module, "pack_examples", pack_examples, "examples"_a);
  def(module, "pad_with", pad_with, "value"_a);
}

void bind_dataset(nb::module_& module) {
  const auto identity = "identity"_a = "";
  Class<Dataset>{module, "Dataset", nb::is_final{}}
      .def_static<KeepGil>(
          "from_tensors",
          [](nb::handle columns) {
            const Example fields = to_example(columns);
            return unlocked([&] { return Dataset::from_tensors(fields); });
          },
          "columns"_a, "Example i holds entry i of each tensor or array in a tuple or a dict.")
      .def_static<KeepGil>(
          "from_examples",
          [](const nb::typed<nb::iterable, nb::object>& items) {
            std::vector<Example> examples;
            for (const nb::handle item : items) examples.push_back(to_example(item));
            return unlocked([&] { return Dataset::from_examples(std::move(examples)); });
          },
          "examples"_a)
      .def_static("from_function", Dataset::from_function, "size"_a, "get"_a, identity)
      .def_static<KeepGil>("from_indexable", from_indexable, "source"_a, identity,
                           "Example i is `source[i]`, for anything that has a length. The dataset keeps the source.")
      .def_static<KeepGil>("from_generator", from_generator, "open"_a, nb::kw_only{}, "size"_a = nb::none(), identity)
      .property("known_size", &Dataset::known_size)
      .property("is_indexable", &Dataset::is_indexable)
      .def("fingerprint", &Dataset::fingerprint)
      .def("map", &Dataset::map, "function"_a)
      .def("filter", &Dataset::filter, "keep"_a)
      .def("slice", &Dataset::slice, "start"_a, "stop"_a)
      .def("subset", &Dataset::subset, "indices"_a)
      .def(
          "split", [](const Dataset& dataset, std::int64_t count) { return dataset.split(count); }, "count"_a)
      .def(
          "split_randomly",
          [](const Dataset& dataset, std::int64_t count, std::uint64_t seed) {
            return dataset.split_randomly(count, seed);
          },
          "count"_a, "seed"_a = 0)
      // `list(dataset)` asks for a length, and does without one only after a TypeError.
      .def("__len__",
           [](const Dataset& dataset) {
             if (!dataset.known_size()) throw DTypeError{"the length of this dataset is not known"};
             return dataset.size();
           })
      .def("__getitem__", &Dataset::operator[])
      .def("__iter__", pass_over)
      .def("__repr__", [](const Dataset& dataset) { return to_string(dataset); });

  for (const auto& [name, load] :
       {std::pair{"load_mnist", &load_mnist}, std::pair{"load_fashion_mnist", &load_fashion_mnist}}) {
    def<Interruptible>(
        module, name,
        [read = load](const std::optional<std::filesystem::path>& folder) {
          const auto [train, test] = read(folder.value_or(""));
          return std::pair{train, test};
        },
        "folder"_a = nb::none());
  }
}

void bind_iterator(nb::module_& module) {
  Class<SamplerContext>{module, "SamplerContext"}
      .field("size", &SamplerContext::size)
      .field("epoch", &SamplerContext::epoch)
      .field("stream", &SamplerContext::stream);
  def(module, "weighted_sampler", weighted_sampler, "weights"_a, "count"_a = nb::none());

  Class<OwnedIterator>{module, "Iterator", nb::is_final{}}
      .def<KeepGil>(
          "__init__",
          [](OwnedIterator* self, nb::handle data, std::int64_t batch_size, bool repeat, std::optional<bool> shuffle,
             const std::optional<Sampler>& sampler, const std::optional<Collate>& collate, int loader_threads,
             std::optional<std::uint64_t> seed, std::optional<std::int64_t> micro_batch_size) {
            const Dataset dataset = nb::isinstance<Dataset>(data) ? nb::cast<Dataset>(data) : from_indexable(data, "");
            const Unlocked scope;
            new (self)
                OwnedIterator{Iterator{dataset,
                                       {batch_size, repeat, shuffle, sampler.value_or(nullptr),
                                        collate.value_or(stack_examples), loader_threads, seed, micro_batch_size}}};
          },
          "dataset"_a, "batch_size"_a = 1, nb::kw_only{}, "repeat"_a = true, "shuffle"_a = nb::none(),
          "sampler"_a = nb::none(), "collate"_a = nb::none(), "loader_threads"_a = 0, "seed"_a = nb::none(),
          "micro_batch_size"_a = nb::none())
      .def("next", [](OwnedIterator& self) { return from_outside(self).next(); })
      .def("reset", [](OwnedIterator& self) { from_outside(self).reset(); })
      .def("__iter__", pass_over_epoch, "The batches to the end of the current epoch.")
      .property("epoch", &Iterator::epoch)
      .property("epoch_detail", &Iterator::epoch_detail)
      .property("is_new_epoch", &Iterator::is_new_epoch)
      .property("dataset", &Iterator::dataset);
}

}  // namespace

void bind_datasets(nb::module_& module) {
  bind_examples(module);
  bind_pass<Example>(module, "_ExamplePass");
  bind_pass<Batch>(module, "_BatchPass");
  bind_dataset(module);
  bind_iterator(module);
}

}  // namespace renshu::python
