#include "core/train/weights.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/base/error.hpp"
#include "core/numeric/random.hpp"
#include "core/store/safetensors.hpp"

namespace mantissa {
namespace {

/// Small pieces, so that moving weights adds next to nothing to a run's memory.
template <class Visit>
void for_each_part(const Parameter& parameter, const Visit& visit) {
  constexpr Index part_elements = 16384;
  for_each_piece({0, parameter.shape.n},
                 std::max<Index>(1, part_elements / parameter.shape.per_item()), visit);
}

/// Calls `source(first element, values)` for each part of a parameter, and stores the values.
template <class Source>
void fill(Trainer& trainer, std::size_t index, const Source& source) {
  const Parameter& parameter = trainer.plan().model.parameters[index];
  for_each_part(parameter, [&](Range items) {
    std::vector<double> values(items.size() * parameter.shape.per_item());
    source(items.begin * parameter.shape.per_item(), std::span(values));
    trainer.write_parameter(index, items, values);
  });
}

double initial_value(const Initialiser& initialiser, const RandomStream& random, Index element) {
  switch (initialiser.kind) {
    case Initialiser::Kind::Uniform:
      return random.uniform(element, -initialiser.size, initialiser.size);
    case Initialiser::Kind::Normal: return initialiser.size * random.normal(element);
    case Initialiser::Kind::Constant: break;
  }
  return initialiser.size;
}

void check(const Model& model, const SafetensorsReader& reader) {
  const auto reject = [&](const std::string& fault) {
    throw InputError(fmt::format(
        "The weights in {} do not fit the model: {}. Use the model, width, depth, resolution and "
        "data that they were saved with.",
        reader.path().string(), fault));
  };
  for (const Parameter& parameter : model.parameters) {
    const SavedTensor* saved = reader.find(parameter.name);
    if (saved == nullptr && parameter.role != Role::Counter) {
      reject(fmt::format("\"{}\" is missing", parameter.name));
    }
    if (saved != nullptr && saved->shape != parameter.torch_shape) {
      reject(fmt::format("\"{}\" has the shape [{}], not [{}]", parameter.name,
                         fmt::join(saved->shape, ", "), fmt::join(parameter.torch_shape, ", ")));
    }
  }
  for (const SavedTensor& saved : reader.tensors()) {
    if (std::none_of(model.parameters.begin(), model.parameters.end(),
                     [&](const Parameter& parameter) { return parameter.name == saved.name; })) {
      reject(fmt::format("it has no place for \"{}\"", saved.name));
    }
  }
}

}  // namespace

void initialise_weights(Trainer& trainer, Index seed) {
  const std::vector<Parameter>& parameters = trainer.plan().model.parameters;
  for (Index index = 0; index < std::ssize(parameters); ++index) {
    const RandomStream random(seed, Draw::Weights, index);
    fill(trainer, index, [&](Index element, std::span<double> values) {
      for (double& value : values) {
        value = static_cast<float>(initial_value(parameters[index].initialiser, random, element++));
      }
    });
  }
}

void check_weights(const Model& model, const std::filesystem::path& file) {
  check(model, SafetensorsReader(file));
}

void load_weights(Trainer& trainer, const std::filesystem::path& file) {
  const Model& model = trainer.plan().model;
  SafetensorsReader reader(file);
  check(model, reader);
  for (std::size_t index = 0; index < model.parameters.size(); ++index) {
    const SavedTensor* saved = reader.find(model.parameters[index].name);
    if (saved == nullptr) continue;
    fill(trainer, index,
         [&](Index first, std::span<double> values) { reader.read(*saved, first, values); });
  }
}

void save_weights(const Trainer& trainer, const std::filesystem::path& file) {
  const std::vector<Parameter>& parameters = trainer.plan().model.parameters;
  // Widest first, so that every tensor is aligned for a reader that maps the file.
  std::vector<std::size_t> order(parameters.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return size_of(trainer.saved_type(a)) > size_of(trainer.saved_type(b));
  });
  std::vector<SavedTensor> tensors;
  for (const std::size_t index : order) {
    const Parameter& parameter = parameters[index];
    const bool counts = parameter.role == Role::Counter;
    tensors.push_back({parameter.name, counts ? "I64" : safetensors_type(trainer.saved_type(index)),
                       parameter.torch_shape});
  }
  SafetensorsWriter writer(file, tensors);
  for (std::size_t place = 0; place < order.size(); ++place) {
    for_each_part(parameters[order[place]], [&](Range items) {
      writer.append(tensors[place], trainer.read_parameter(order[place], items));
    });
  }
  writer.commit();
}

}  // namespace mantissa
