#include "core/train/weights.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "core/base/error.hpp"
#include "core/models/safetensors.hpp"
#include "core/numeric/random.hpp"

namespace mantissa {
namespace {

/// Small pieces, so that moving weights adds next to nothing to a run's memory.
template <class Visit>
void for_each_part(const TrainState& train_state, std::size_t parameter, const Visit& visit) {
  constexpr Index part_elements = 16384;
  const Range items = train_state.items_of(parameter);
  const Index per_item =
      numel(train_state.compiled().model.parameters[parameter].dims) / items.size();
  for_each_piece(items, std::max<Index>(1, part_elements / per_item),
                 [&](Range part) { visit(part, per_item); });
}

/// Calls `source(first element, values)` for each part of a parameter, and stores the values.
template <class Source>
void fill(TrainState& train_state, std::size_t index, const Source& source) {
  for_each_part(train_state, index, [&](Range items, Index per_item) {
    std::vector<double> values(items.size() * per_item);
    source(items.begin * per_item, std::span(values));
    train_state.write_parameter(index, items, values);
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

/// A classifier's last layer, if the file has it for another number of classes or not at all.
const Layer* head_to_replace(const Model& model, const SafetensorsReader& reader) {
  const std::vector<const Layer*> layers = model.trained_layers();
  const Layer* head = layers.back();
  if (model.task != Task::Classification || layers.size() == 1 || !model.is_matmul(*head))
    return nullptr;
  const Parameter& weight = model.parameters[head->parameters.front()];
  const SavedTensor* saved = reader.find(weight.name);
  if (saved == nullptr) return head;
  const bool has_other_classes =
      saved->shape.size() == weight.dims.size() && saved->shape.front() != weight.dims.front() &&
      std::equal(saved->shape.begin() + 1, saved->shape.end(), weight.dims.begin() + 1);
  return has_other_classes ? head : nullptr;
}

bool belongs_to(const Layer* layer, std::size_t parameter) {
  return layer != nullptr &&
         std::count(layer->parameters.begin(), layer->parameters.end(), parameter) > 0;
}

void initialise(TrainState& train_state, std::size_t index, Index seed) {
  const Initialiser& initialiser = train_state.compiled().model.parameters[index].initialiser;
  const RandomStream random(seed, Draw::Weights, static_cast<Index>(index));
  fill(train_state, index, [&](Index element, std::span<double> values) {
    for (double& value : values)
      value = static_cast<float>(initial_value(initialiser, random, element++));
  });
}

void check(const Model& model, const SafetensorsReader& reader, const Layer* replaced) {
  const auto reject = [&](const std::string& fault) {
    throw InputError(fmt::format(
        "The weights in {} do not fit the model: {}. Use the model, width, depth, resolution and "
        "data that they were saved with.",
        reader.path().string(), fault));
  };
  for (std::size_t index = 0; index < model.parameters.size(); ++index) {
    if (belongs_to(replaced, index)) continue;
    const Parameter& parameter = model.parameters[index];
    const SavedTensor* saved = reader.find(parameter.name);
    if (saved == nullptr && parameter.role != Role::Counter) {
      reject(fmt::format("\"{}\" is missing", parameter.name));
    }
    if (saved != nullptr && saved->shape != parameter.dims) {
      reject(fmt::format("\"{}\" has the shape [{}], not [{}]", parameter.name,
                         fmt::join(saved->shape, ", "), fmt::join(parameter.dims, ", ")));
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

void initialise_weights(TrainState& train_state, Index seed) {
  for (std::size_t index = 0; index < train_state.compiled().model.parameters.size(); ++index)
    initialise(train_state, index, seed);
}

std::string check_weights(const Model& model, const std::filesystem::path& file) {
  const SafetensorsReader reader(file);
  const Layer* head = head_to_replace(model, reader);
  check(model, reader, head);
  if (head == nullptr) return {};
  const SavedTensor* saved = reader.find(model.parameters[head->parameters.front()].name);
  return fmt::format(
      "The last layer, {}, starts from random weights: the file has it for {} classes, and the "
      "data has {}.",
      head->key(), saved != nullptr ? std::to_string(saved->shape.front()) : "no", head->output[1]);
}

void load_weights(TrainState& train_state, const std::filesystem::path& file, Index seed) {
  const Model& model = train_state.compiled().model;
  SafetensorsReader reader(file);
  const Layer* head = head_to_replace(model, reader);
  check(model, reader, head);
  for (std::size_t index = 0; index < model.parameters.size(); ++index) {
    const SavedTensor* saved = reader.find(model.parameters[index].name);
    if (saved == nullptr || belongs_to(head, index)) {
      initialise(train_state, index, seed);
      continue;
    }
    fill(train_state, index,
         [&](Index first, std::span<double> values) { reader.read(*saved, first, values); });
  }
}

void save_weights(const TrainState& train_state, const std::filesystem::path& file) {
  const std::vector<Parameter>& parameters = train_state.compiled().model.parameters;
  // Widest first, so that every tensor is aligned for a reader that maps the file.
  std::vector<std::size_t> order(parameters.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return size_of(train_state.saved_type(a)) > size_of(train_state.saved_type(b));
  });
  std::vector<SavedTensor> tensors;
  for (const std::size_t index : order) {
    const Parameter& parameter = parameters[index];
    const bool counts = parameter.role == Role::Counter;
    tensors.push_back({parameter.name,
                       counts ? "I64" : safetensors_type(train_state.saved_type(index)),
                       parameter.dims});
  }
  SafetensorsWriter writer(file, tensors);
  for (std::size_t place = 0; place < order.size(); ++place) {
    for_each_part(train_state, order[place], [&](Range items, Index /*per_item*/) {
      writer.append(tensors[place], train_state.read_parameter(order[place], items));
    });
  }
  writer.commit();
}

}  // namespace mantissa
