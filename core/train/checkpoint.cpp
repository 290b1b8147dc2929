#include "core/train/checkpoint.hpp"

#include <fmt/core.h>

#include <array>
#include <numeric>
#include <vector>

#include "core/base/checksum.hpp"
#include "core/base/error.hpp"
#include "core/models/safetensors.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

constexpr int checkpoint_format_version = 2;
constexpr Index piece_values = Index{1} << 16;

/// The format's version, the steps and the changes made.
SavedTensor position_tensor() {
  return {"position", "I64", {3}};
}

/// The sum of each other tensor's CRC-32, which is taken over its name and then its bytes.
SavedTensor checksum_tensor() {
  return {"checksum", "I64", {1}};
}

/// Text, in UTF-8.
SavedTensor identity_tensor(Index bytes) {
  return {"identity", "U8", {bytes}};
}

/// It is compared with what earlier releases saved, so its form must never change.
std::string identity_of(const RunRecord& run) {
  return fmt::format("{}, seed {}, created_us {}", run.recipe.name, run.settings.seed,
                     run.created_us);
}

std::uint32_t checksum_of_name(const SavedTensor& tensor) {
  return checksum_of(std::as_bytes(std::span(tensor.name)));
}

Range elements_of(const SavedTensor& tensor) {
  return {0, std::reduce(tensor.shape.begin(), tensor.shape.end(), Index{1}, std::multiplies())};
}

SavedTensor saved_as(const Tensor& tensor) {
  const auto& [n, h, w, c] = tensor.shape;
  return {"state." + tensor.name, safetensors_type(tensor.type), {n, h, w, c}};
}

void require_in(const SafetensorsReader& reader, const SavedTensor& wanted) {
  const SavedTensor* found = reader.find(wanted.name);
  if (found != nullptr && found->type == wanted.type && found->shape == wanted.shape) return;
  throw InputError(fmt::format("{} is damaged, or is another run's: it lacks \"{}\".",
                               reader.path().string(), wanted.name));
}

/// The format's version, and the position.
std::pair<double, Position> read_position(SafetensorsReader& reader) {
  require_in(reader, position_tensor());
  std::array<double, 3> values{};
  reader.read(position_tensor(), 0, values);
  const auto count = [](double value) { return static_cast<Index>(std::clamp(value, 0.0, 1e15)); };
  return {values[0], {count(values[1]), count(values[2])}};
}

void verify_checksum(SafetensorsReader& reader) {
  require_in(reader, checksum_tensor());
  std::array<double, 1> saved{};
  reader.read(checksum_tensor(), 0, saved);
  Index sum = 0;
  for (const SavedTensor& tensor : reader.tensors()) {
    if (tensor.name == checksum_tensor().name) continue;
    std::uint32_t checksum = checksum_of_name(tensor);
    for_each_piece(elements_of(tensor), piece_values, [&](Range piece) {
      checksum = checksum_of(reader.read_stored(tensor, piece), checksum);
    });
    sum += checksum;
  }
  if (static_cast<double>(sum) == saved[0]) return;
  throw InputError(fmt::format("{} is damaged: its contents do not match its checksum.",
                               reader.path().string()));
}

void verify_identity(SafetensorsReader& reader, const RunRecord& run) {
  const SavedTensor* tensor = reader.find(identity_tensor(0).name);
  const std::vector<std::byte> bytes = tensor != nullptr
                                           ? reader.read_stored(*tensor, elements_of(*tensor))
                                           : std::vector<std::byte>();
  const std::string_view saved(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (saved == identity_of(run)) return;
  throw InputError(fmt::format("{} belongs to another run ({}), and not to this one ({}).",
                               reader.path().string(), saved, identity_of(run)));
}

template <class Read>
auto with_remedy(const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError(fmt::format(
        "{} Put this run's own checkpoint back. Without that file, the run resumes from its start.",
        error.what()));
  }
}

}  // namespace

void save_checkpoint(const fs::path& file, const RunRecord& run, TrainState& train_state,
                     Position position) {
  const std::vector<Tensor> tensors = train_state.compiled().state.saved_tensors();
  const std::string identity = identity_of(run);
  std::vector<SavedTensor> saved{position_tensor()};
  for (const Tensor& tensor : tensors) saved.push_back(saved_as(tensor));
  saved.push_back(identity_tensor(std::ssize(identity)));
  saved.push_back(checksum_tensor());
  SafetensorsWriter writer(file, saved);
  std::vector<std::uint32_t> checksums(saved.size() - 1);
  std::transform(saved.begin(), saved.end() - 1, checksums.begin(), checksum_of_name);
  const auto append = [&](std::size_t tensor, std::span<const std::byte> bytes) {
    checksums[tensor] = checksum_of(bytes, checksums[tensor]);
    writer.append_stored(bytes);
  };
  const std::array<Index, 3> numbers{checkpoint_format_version, position.steps,
                                     position.changes_made};
  append(0, std::as_bytes(std::span(numbers)));
  std::vector<std::byte> bytes;
  for (std::size_t number = 0; number < tensors.size(); ++number) {
    for_each_piece({0, tensors[number].bytes()}, 8 * piece_values, [&](Range piece) {
      bytes.resize(piece.size());
      train_state.buffer().read(tensors[number].offset + piece.begin, bytes);
      append(1 + number, bytes);
    });
  }
  append(1 + tensors.size(), std::as_bytes(std::span(identity)));
  const Index sum = std::accumulate(checksums.begin(), checksums.end(), Index{0});
  writer.append_stored(std::as_bytes(std::span(&sum, 1)));
  writer.commit();
}

Position verify_checkpoint(const fs::path& file, const RunRecord& run, const StateLayout& state) {
  if (!is_there(file)) return {};
  return with_remedy([&] {
    SafetensorsReader reader(file);
    const auto [version, position] = read_position(reader);
    if (version > checkpoint_format_version) {
      throw InputError(fmt::format(
          "{} has format version {}, and this Mantissa reads up to {}. It is damaged, or needs a "
          "newer Mantissa.",
          file.string(), version, checkpoint_format_version));
    }
    if (version != 1 || reader.find(checksum_tensor().name) != nullptr) {
      verify_checksum(reader);
      verify_identity(reader, run);
    }
    if (position.steps > run.settings.steps) {
      throw InputError(fmt::format("{} is at step {}, but this run has only {} steps.",
                                   file.string(), position.steps, run.settings.steps));
    }
    // Before a fork, the state has the layout of another recipe.
    if (position.steps > run.forked_at()) {
      for (const Tensor& tensor : state.saved_tensors()) require_in(reader, saved_as(tensor));
    }
    return position;
  });
}

Position checkpoint_position(const fs::path& file) {
  if (!is_there(file)) return {};
  return with_remedy([&] {
    SafetensorsReader reader(file);
    return read_position(reader).second;
  });
}

void load_checkpoint(const fs::path& file, TrainState& train_state) {
  with_remedy([&] {
    SafetensorsReader reader(file);
    for (const Tensor& tensor : train_state.compiled().state.saved_tensors()) {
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
