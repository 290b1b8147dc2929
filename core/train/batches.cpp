#include "core/train/batches.hpp"

#include <cstring>

namespace mantissa {

void load_examples(TrainState& train_state, const Dataset& data, Split split,
                   std::span<const Index> examples) {
  Batch& batch = train_state.batch();
  read_examples(data, split, examples, train_state.compiled().options.step_examples(), batch.inputs,
                batch.targets);
}

void load_noise(TrainState& train_state, const RandomStream& random, Index first) {
  std::vector<std::byte>& noise = train_state.batch().noise;
  for (std::size_t offset = 0; offset < noise.size(); offset += sizeof(float)) {
    const auto value = static_cast<float>(random.normal(first++));
    std::memcpy(&noise[offset], &value, sizeof value);
  }
}

}  // namespace mantissa
