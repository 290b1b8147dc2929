// cuDNN's descriptors as values, and its errors as exceptions.
#pragma once

#include <cudnn.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/numeric/format.hpp"

namespace mantissa::cuda {

/// Throws as the runtime's `check` does.
void check(cudnnStatus_t status, std::string_view doing);

cudnnDataType_t data_type(Format format);

class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t get() const { return state_->raw; }

  template <class T>
  Descriptor& set(Name name, Type type, const T& value) {
    return set(name, type, 1, static_cast<const void*>(&value));
  }
  Descriptor& set(Name name, Type type, std::int64_t count, const void* values);
  Descriptor& set_integers(Name name, std::initializer_list<std::int64_t> values);
  /// Keeps `part` alive, since cuDNN may refer to it.
  Descriptor& set(Name name, const Descriptor& part);
  Descriptor& set_all(Name name, std::span<const Descriptor> parts);

  Descriptor& finalize();
  /// False if cuDNN cannot do what is described. Throws `std::bad_alloc` if memory ran out.
  bool try_finalize();

  template <class T>
  T value(Name name, Type type) const {
    T result{};
    read(name, type, 1, &result);
    return result;
  }

  template <class T>
  std::vector<T> values(Name name, Type type, std::int64_t most) const {
    std::vector<T> result(most);
    result.resize(read(name, type, most, result.data()));
    return result;
  }

  /// The descriptors that an attribute holds. Each keeps this one alive.
  std::vector<Descriptor> parts(Name name, cudnnBackendDescriptorType_t type,
                                std::int64_t most) const;
  std::int64_t count_of_parts(Name name) const;

 private:
  struct State {
    State() = default;
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() { cudnnBackendDestroyDescriptor(raw); }

    cudnnBackendDescriptor_t raw = nullptr;
    std::vector<std::shared_ptr<State>> needs;
  };

  std::int64_t read(Name name, Type type, std::int64_t most, void* values) const;

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// A graph of operations, and what a run of it is given.
struct RunnableGraph {
  Descriptor graph;
  std::vector<std::int64_t> ids;  ///< Of the tensors on the GPU, and then of the scalars.
  std::vector<float> scalars;
};

}  // namespace mantissa::cuda
