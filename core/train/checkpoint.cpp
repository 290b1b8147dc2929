#include "core/train/checkpoint.hpp"

#include <fmt/core.h>

#include <array>
#include <vector>

#include "core/base/error.hpp"
#include "core/models/safetensors.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

constexpr int checkpoint_format_version = 1;
constexpr Index piece_values = Index{1} << 16;

/// The format's version, the steps and the changes made.
SavedTensor position_tensor() {
  return {"position", "I64", {3}};
}

SavedTensor saved_as(const Tensor& tensor) {
  const auto& [n, h, w, c] = tensor.shape;
  return {"state." + tensor.name, safetensors_type(tensor.type), {n, h, w, c}};
}

void require_in(const SafetensorsReader& reader, const SavedTensor& wanted) {
  const SavedTensor* found = reader.find(wanted.name);
  if (found != nullptr && found->type == wanted.type && found->shape == wanted.shape) return;
  throw InputError(
      fmt::format("{} is not of this run: it lacks \"{}\".", reader.path().string(), wanted.name));
}

template <class Read>
auto with_remedy(const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{} Without that file, the run resumes from its start.", error.what()));
  }
}

}  // namespace

void save_checkpoint(const fs::path& file, TrainState& train_state, Position position) {
  const std::vector<Tensor>& tensors = train_state.compiled().state.tensors;
  std::vector<SavedTensor> saved{position_tensor()};
  for (const Tensor& tensor : tensors) saved.push_back(saved_as(tensor));
  SafetensorsWriter writer(file, saved);
  writer.append(saved.front(), std::array<double, 3>{checkpoint_format_version,
                                                     static_cast<double>(position.steps),
                                                     static_cast<double>(position.changes_made)});
  std::vector<std::byte> bytes;
  for (const Tensor& tensor : tensors) {
    for_each_piece({0, tensor.bytes()}, 8 * piece_values, [&](Range piece) {
      bytes.resize(piece.size());
      train_state.buffer().read(tensor.offset + piece.begin, bytes);
      writer.append_stored(bytes);
    });
  }
  writer.commit();
}

Position checkpoint_position(const fs::path& file) {
  if (!is_there(file)) return {};
  return with_remedy([&] {
    SafetensorsReader reader(file);
    require_in(reader, position_tensor());
    std::array<double, 3> values{};
    reader.read(position_tensor(), 0, values);
    if (values[0] != checkpoint_format_version) {
      throw InputError(fmt::format(
          "{} has format version {}, and this Mantissa reads up to {}. Resume it with a newer one.",
          file.string(), values[0], checkpoint_format_version));
    }
    const auto count = [](double value) {
      return static_cast<Index>(std::clamp(value, 0.0, 1e15));
    };
    return Position{count(values[1]), count(values[2])};
  });
}

void load_checkpoint(const fs::path& file, TrainState& train_state) {
  with_remedy([&] {
    SafetensorsReader reader(file);
    for (const Tensor& tensor : train_state.compiled().state.tensors) {
      const SavedTensor saved = saved_as(tensor);
      require_in(reader, saved);
      for_each_piece({0, tensor.shape.elements()}, piece_values, [&](Range piece) {
        train_state.buffer().write(tensor.offset + piece.begin * size_of(tensor.type),
                                   reader.read_stored(saved, piece));
      });
    }
  });
}

}  // namespace mantissa
