// A list of ops over typed tensors: all that a back end needs to know of a model.
#pragma once

#include <string>
#include <vector>

#include "core/backend/op.hpp"
#include "core/backend/phase.hpp"

namespace mantissa {

struct FusedPart {
  Op op;
  std::string label;
};

struct Instruction {
  Op op;
  std::string label;  ///< For people: the layer and what is done to it.
  Phase phase = Phase::Forward;
  TensorId workspace = no_tensor;
  std::vector<FusedPart> parts;  ///< The ops that it stands for, if it is fused.
};

struct Program {
  std::vector<Tensor> tensors;
  std::vector<Instruction> instructions;
  std::vector<TensorId> inputs;    ///< Written by the host before the first op.
  std::vector<TensorId> outputs;   ///< Read by the host after the last.
  std::vector<TensorId> reported;  ///< A few F64 values that the host wants of every step.
  Index arena_bytes = 0;

  const Tensor& operator[](TensorId id) const { return tensors[id]; }

  /// The tensor that owns its memory.
  TensorId storage_of(TensorId id) const {
    return tensors[id].view_of == no_tensor ? id : tensors[id].view_of;
  }

  Index bytes_of(const std::vector<TensorId>& ids) const {
    Index bytes = 0;
    for (const TensorId id : ids) bytes += tensors[id].bytes();
    return bytes;
  }
};

}  // namespace mantissa
