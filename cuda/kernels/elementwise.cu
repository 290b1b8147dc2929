// Ops that treat every element alike.
#include "cuda/kernels/pack.cuh"

namespace mantissa::cuda {
namespace {

template <class T>
struct ConvertKernel {
  static constexpr int width = 4;

  Values x, y;
  Index count;
  T divisor = 1;
  T offset = 0;
  bool to_tf32 = false;

  __device__ void operator()() const {
    for_each_pack<width>(
        {0, count}, thread_in_grid(), threads_in_grid(), [&]<int N>(Index first, Width<N>) {
          Pack<T, N> values =
              x.type == DType::U8
                  ? widened<T>(load_stored<N>(static_cast<const std::uint8_t*>(x.data) + first))
                  : load<T, N>(x, first);
          if (divisor != 1 || offset != 0) {
            for_each_lane<N>([&](int i) { values[i] = values[i] / divisor + offset; });
          }
          if (to_tf32) {
            for_each_lane<N>(
                [&](int i) { values[i] = round_to_tf32(static_cast<float>(values[i])); });
          }
          store(y, first, values);
        });
  }
};

/// The bytes of RGB images, with a divisor and an offset for each channel.
template <class T>
struct ConvertRgbKernel {
  struct ByChannel {
    T red, green, blue;

    __device__ T at(Index channel) const {
      return channel == 0 ? red : channel == 1 ? green : blue;
    }
  };

  const std::uint8_t* x;
  Values y;
  Index count;
  ByChannel divisors, offsets;

  __device__ void operator()() const {
    for (Index i = thread_in_grid(); i < count; i += threads_in_grid()) {
      store_one(y, i, static_cast<T>(x[i]) / divisors.at(i % 3) + offsets.at(i % 3));
    }
  }
};

template <class T>
struct BiasKernel {
  const T* sums;
  Values bias, out;
  Index columns, count;

  __device__ void operator()() const {
    for (Index i = thread_in_grid(); i < count; i += threads_in_grid()) {
      store_one(out, i, sums[i] + load_one<T>(bias, i % columns));
    }
  }
};

/// out = rule(a, b). A rule of one operand is given `a` twice.
template <class S, class Rule>
struct MapKernel {
  const S* a;
  const S* b;
  S* out;
  Index count;
  Rule rule;

  __device__ void operator()() const {
    for_each_pack<full_width<S>>(
        {0, count}, thread_in_grid(), threads_in_grid(), [&]<int N>(Index first, Width<N>) {
          const auto left = load<N>(a + first);
          const auto right = load<N>(b + first);
          store(out + first, pack_of<N>([&](int i) { return rule(left[i], right[i]); }));
        });
  }
};

struct AddRule {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

struct ActivateRule {
  Activation kind;

  template <class T>
  __device__ T operator()(T x, T /*again*/) const {
    return with_activation(
        kind, [&]<Activation chosen>(ActivationKind<chosen>) { return activate<chosen>(x); });
  }
};

struct ActivateBackwardRule {
  Activation kind;

  template <class T>
  __device__ T operator()(T kept, T dy) const {
    return with_activation(kind, [&]<Activation chosen>(ActivationKind<chosen>) {
      return activation_gradient<chosen>(kept, dy);
    });
  }
};

template <class Rule>
void add_map(Binding& binding, const void* a, const void* b, Values out, Index count, Rule rule) {
  with_floating(out.type, [&]<class S>(std::type_identity<S>) {
    add_kernel(binding, grid_for(binding, count / full_width<S>),
               MapKernel<S, Rule>{static_cast<const S*>(a), static_cast<const S*>(b),
                                  static_cast<S*>(out.data), count, rule});
  });
}

template <class Rule>
void bind_map(Binding& binding, TensorId a, TensorId b, TensorId out, Rule rule) {
  add_map(binding, binding.data<void>(a), binding.data<void>(b), binding.values(out),
          binding[out].shape.elements(), rule);
}

template <class T>
void add_conversion(Binding& binding, const ConvertKernel<T>& kernel) {
  add_kernel(binding, grid_for(binding, kernel.count / ConvertKernel<T>::width), kernel);
}

template <class T>
void add_rgb_conversion(Binding& binding, const op::Convert& op) {
  const auto by_channel = [](const std::vector<double>& values) {
    return typename ConvertRgbKernel<T>::ByChannel{
        static_cast<T>(values.at(0)), static_cast<T>(values.at(1)), static_cast<T>(values.at(2))};
  };
  const Index count = binding[op.y].shape.elements();
  add_kernel(binding, grid_for(binding, count),
             ConvertRgbKernel<T>{binding.data<std::uint8_t>(op.x), binding.values(op.y), count,
                                 by_channel(op.divisors), by_channel(op.offsets)});
}

}  // namespace

void bind_copy(Binding& binding, Values from, Values to, Index count, Format format) {
  add_conversion<float>(binding, {from, to, count, 1, 0, format == Format::TF32});
}

void bind_accumulation(Binding& binding, Values total, const void* addend, Index count) {
  add_map(binding, total.data, addend, total, count, AddRule{});
}

void bind_bias(Binding& binding, const void* sums, Values bias, Values out, Index rows,
               Index columns) {
  with_wide(out.type, [&]<class T>(std::type_identity<T>) {
    add_kernel(binding, grid_for(binding, rows * columns),
               BiasKernel<T>{static_cast<const T*>(sums), bias, out, columns, rows * columns});
  });
}

void bind(Binding& binding, const op::Convert& op) {
  with_wide(binding[op.y].type, [&]<class T>(std::type_identity<T>) {
    if (!op.divisors.empty()) {
      add_rgb_conversion<T>(binding, op);
      return;
    }
    add_conversion<T>(binding,
                      {binding.values(op.x), binding.values(op.y), binding[op.y].shape.elements(),
                       static_cast<T>(op.divisor), static_cast<T>(op.offset)});
  });
}

void bind(Binding& binding, const op::Add& op) {
  bind_map(binding, op.a, op.b, op.sum, AddRule{});
}

void bind(Binding& binding, const op::Activate& op) {
  bind_map(binding, op.x, op.x, op.y, ActivateRule{op.activation});
}

void bind(Binding& binding, const op::ActivateBackward& op) {
  bind_map(binding, op.kept, op.dy, op.dx, ActivateBackwardRule{op.activation});
}

}  // namespace mantissa::cuda
