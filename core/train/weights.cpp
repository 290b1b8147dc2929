#include "core/train/weights.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/classes.hpp"
#include "core/models/safetensors.hpp"
#include "core/numeric/random.hpp"

namespace mantissa {
namespace {

double initial_value(const Initialiser& initialiser, const RandomStream& random, Index element) {
  switch (initialiser.kind) {
    case Initialiser::Kind::Uniform:
      return random.uniform(element, -initialiser.size, initialiser.size);
    case Initialiser::Kind::Normal: return initialiser.size * random.normal(element);
    case Initialiser::Kind::Constant: break;
  }
  return initialiser.size;
}

/// A file's tensors by the model's names for them.
class SavedWeights {
 public:
  SavedWeights(const Model& model, const std::filesystem::path& file) : reader(file) {
    for (const Parameter& parameter : model.parameters) {
      if (parameter.role != Role::Constant) known_.insert(parameter.name);
      known_.insert(parameter.other_names.begin(), parameter.other_names.end());
    }
    std::vector<std::string> names;
    for (const SavedTensor& saved : reader.tensors())
      names.push_back(known_.contains(saved.name) ? saved.name : without_wrappers(saved.name));
    const std::size_t prefix = shared_prefix(names, model.parameters.front().name);
    for (std::size_t place = 0; place < names.size(); ++place) {
      const SavedTensor& saved = reader.tensors()[place];
      const std::string name = names[place].substr(prefix);
      if (!known_.contains(name) || !by_name_.emplace(name, &saved).second)
        unplaced_.push_back(saved.name);
    }
  }

  /// A tied weight may have been saved under any of its names.
  const SavedTensor* find(const Parameter& parameter) const {
    auto found = by_name_.find(parameter.name);
    for (const std::string& name : parameter.other_names)
      found = found != by_name_.end() ? found : by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }
  /// The file's names that the model has no place for.
  const std::vector<std::string>& unplaced() const { return unplaced_; }
  /// Another depth would leave most names of the one among those of the other.
  bool has_other_names() const {
    return unplaced_.size() > by_name_.size() && 2 * by_name_.size() < known_.size();
  }

  SafetensorsReader reader;

 private:
  /// torch.compile, DataParallel, FSDP and activation checkpointing each add a part to the names.
  static std::string without_wrappers(const std::string& name) {
    std::vector<std::string> parts;
    for (const std::string_view part : split(name, '.')) {
      if (part != "_orig_mod" && part != "module" && part != "_fsdp_wrapped_module" &&
          part != "_checkpoint_wrapped_module")
        parts.emplace_back(part);
    }
    return join(parts, ".");
  }

  /// The length of what all names have before the model's, as Lightning's have "model.".
  static std::size_t shared_prefix(const std::vector<std::string>& names,
                                   const std::string& first) {
    if (std::count(names.begin(), names.end(), first) > 0) return 0;
    for (const std::string& name : names) {
      if (!name.ends_with("." + first)) continue;
      const std::string prefix = name.substr(0, name.size() - first.size());
      if (std::all_of(names.begin(), names.end(),
                      [&](const std::string& other) { return other.starts_with(prefix); }))
        return prefix.size();
    }
    return 0;
  }

  std::set<std::string> known_;
  std::map<std::string, const SavedTensor*> by_name_;
  std::vector<std::string> unplaced_;
};

/// A classifier's last layer, if the file has it for another number of classes or not at all.
const Layer* head_to_replace(const Model& model, const SavedWeights& weights) {
  const std::vector<const Layer*> layers = model.trained_layers();
  const Layer* head = layers.back();
  if (model.task != Task::Classification || layers.size() == 1 || !model.is_matmul(*head))
    return nullptr;
  const Parameter& weight = model.parameters[head->parameters.front()];
  const SavedTensor* saved = weights.find(weight);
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
  const std::vector<Parameter>& parameters = train_state.compiled().model.parameters;
  const auto is_constant = [](const Parameter& parameter) {
    return parameter.role == Role::Constant;
  };
  const Initialiser& initialiser = parameters[index].initialiser;
  if (is_constant(parameters[index])) return;
  if (initialiser.open) {
    train_state.fill_parameter(index, initialiser.open());
    return;
  }
  // By its place in the state dict, so that fused and explicit attention start alike.
  const auto before = std::span(parameters).first(index);
  const RandomStream random(
      seed, Draw::Weights,
      std::ssize(before) - std::count_if(before.begin(), before.end(), is_constant));
  train_state.fill_parameter(index, [&](Index element, std::span<double> values) {
    for (double& value : values)
      value = static_cast<float>(initial_value(initialiser, random, element++));
  });
}

void check_names(const Model& model, const SavedWeights& weights) {
  if (!weights.has_other_names()) return;
  std::vector<std::string> missing;
  for (const Parameter& parameter : model.parameters) {
    if (parameter.role != Role::Constant && weights.find(parameter) == nullptr)
      missing.push_back(parameter.name);
  }
  throw InputError(fmt::format(
      "The tensors in {} have other names than the model's, so another library or another model "
      "saved them: \"{}\" is missing. The file has {}, and the model needs {}. Rename the tensors, "
      "or use the model that they were saved from.",
      weights.reader.path().string(), missing.front(), some_of(weights.unplaced(), 3),
      some_of(missing, 3)));
}

void check(const Model& model, const SavedWeights& weights, const Layer* replaced) {
  check_names(model, weights);
  const auto reject = [&](const std::string& fault) {
    throw InputError(fmt::format(
        "The weights in {} do not fit the model: {}. Use the model, width, depth, resolution and "
        "data that they were saved with.",
        weights.reader.path().string(), fault));
  };
  for (std::size_t index = 0; index < model.parameters.size(); ++index) {
    if (belongs_to(replaced, index)) continue;
    const Parameter& parameter = model.parameters[index];
    const SavedTensor* saved = weights.find(parameter);
    if (saved == nullptr && parameter.role != Role::Counter && parameter.role != Role::Constant) {
      reject(fmt::format("\"{}\" is missing", parameter.name));
    }
    if (saved != nullptr && saved->shape != parameter.dims) {
      reject(fmt::format("\"{}\" has the shape [{}], not [{}]", parameter.name,
                         fmt::join(saved->shape, ", "), fmt::join(parameter.dims, ", ")));
    }
  }
  if (!weights.unplaced().empty())
    reject(fmt::format("it has no place for \"{}\"", weights.unplaced().front()));
}

}  // namespace

void initialise_weights(TrainState& train_state, Index seed) {
  for (std::size_t index = 0; index < train_state.compiled().model.parameters.size(); ++index)
    initialise(train_state, index, seed);
}

std::string check_weights(const Model& model, const std::filesystem::path& file) {
  const SavedWeights weights(model, file);
  const Layer* head = head_to_replace(model, weights);
  check(model, weights, head);
  if (head == nullptr) return {};
  const SavedTensor* saved = weights.find(model.parameters[head->parameters.front()]);
  return fmt::format(
      "The last layer, {}, starts from {} weights: the file has it for {} classes, and the "
      "data has {}.",
      head->key(), model.is_imported ? "the model's own" : "random",
      saved != nullptr ? std::to_string(saved->shape.front()) : "no", head->output[1]);
}

void load_weights(TrainState& train_state, const std::filesystem::path& file, Index seed) {
  const Model& model = train_state.compiled().model;
  SavedWeights weights(model, file);
  const Layer* head = head_to_replace(model, weights);
  check(model, weights, head);
  for (std::size_t index = 0; index < model.parameters.size(); ++index) {
    const SavedTensor* saved = weights.find(model.parameters[index]);
    if (saved == nullptr || belongs_to(head, index)) {
      initialise(train_state, index, seed);
      continue;
    }
    train_state.fill_parameter(index, [&](Index first, std::span<double> values) {
      weights.reader.read(*saved, first, values);
    });
  }
}

void save_weights(const TrainState& train_state, const std::filesystem::path& file) {
  const std::vector<Parameter>& parameters = train_state.compiled().model.parameters;
  // Widest first, so that every tensor is aligned for a reader that maps the file.
  std::vector<std::size_t> order;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    // `load_state_dict` wants a tied weight under each of its names.
    if (parameters[index].role != Role::Constant)
      order.insert(order.end(), 1 + parameters[index].other_names.size(), index);
  }
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return size_of(train_state.saved_type(a)) > size_of(train_state.saved_type(b));
  });
  std::vector<SavedTensor> tensors;
  std::vector<std::size_t> names_used(parameters.size());
  for (const std::size_t index : order) {
    const Parameter& parameter = parameters[index];
    const bool counts = parameter.role == Role::Counter;
    const std::size_t name = names_used[index]++;
    tensors.push_back({name == 0 ? parameter.name : parameter.other_names[name - 1],
                       counts ? "I64" : safetensors_type(train_state.saved_type(index)),
                       parameter.dims});
  }
  SafetensorsWriter writer(file, tensors);
  for (std::size_t place = 0; place < order.size(); ++place) {
    for (const Range items : train_state.parts_of(order[place]))
      writer.append(tensors[place], train_state.read_parameter(order[place], items));
  }
  writer.commit();
}

}  // namespace mantissa
