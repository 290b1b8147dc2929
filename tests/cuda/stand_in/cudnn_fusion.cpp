#include "tests/cuda/stand_in/cudnn_fusion.hpp"

#include <array>
#include <cmath>
#include <memory>

#include "core/numeric/format.hpp"

namespace mantissa::stand_in {
namespace {

using Place = std::array<Index, 4>;

template <class Visit>
void for_each_place(const Place& extents, const Visit& visit) {
  for (Index row = 0; row < extents[0] * extents[1] * extents[2]; ++row) {
    Place place{row / extents[2] / extents[1], row / extents[2] % extents[1], row % extents[2], 0};
    for (; place[3] < extents[3]; ++place[3]) visit(place);
  }
}

struct FusedTensor {
  FusedTensor(Raw tensor, Raw pack) : type(type_of(tensor)) {
    std::copy_n(numbers(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS).begin(), 4, extents.begin());
    std::copy_n(numbers(tensor, CUDNN_ATTR_TENSOR_STRIDES).begin(), 4, strides.begin());
    span = 1 + at({extents[0] - 1, extents[1] - 1, extents[2] - 1, extents[3] - 1});
    if (is_given(tensor, CUDNN_ATTR_TENSOR_IS_VIRTUAL)) return;
    void* address = address_of(tensor, pack);
    if (is_given(tensor, CUDNN_ATTR_TENSOR_IS_BY_VALUE)) {
      require(!is_on_gpu(address, 1) && type == DType::F32, "a scalar is a float on the host");
      scalar = *static_cast<const float*>(address);
      return;
    }
    memory = static_cast<std::byte*>(address);
    StoredValues{memory, type, span}.require_on_gpu(
        numbers(tensor, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)[0]);
    const auto is_aligned = [](Index stride) { return stride == 1 || stride % 8 == 0; };
    require(type == DType::F32 || std::all_of(strides.begin(), strides.end(), is_aligned),
            "each row of a 16-bit matrix must start at a multiple of 16 bytes");
  }

  Index at(const Place& place) const {
    return place[0] * strides[0] + place[1] * strides[1] + place[2] * strides[2] +
           place[3] * strides[3];
  }

  /// For a place in larger extents. Neighbours there share a place here.
  double& under(Place place, const Place& larger) {
    for (std::size_t axis = 0; axis < place.size(); ++axis) {
      if (extents.at(axis) != larger.at(axis)) place.at(axis) /= larger.at(axis) / extents.at(axis);
    }
    return values[at(place)];
  }

  void load() {
    values = memory != nullptr ? StoredValues{memory, type, span}.read(false)
                               : std::vector<double>(span, scalar);
  }

  /// What lies between its values is another tensor's.
  void store() {
    for_each_place(extents, [&](const Place& place) {
      const std::span value(&values[at(place)], 1);
      if (is_floating(type)) value[0] = round_to(format_of(type), value[0]);
      if (memory != nullptr) encode(type, value, memory + at(place) * size_of(type));
    });
  }

  DType type;
  Place extents{}, strides{};
  Index span;
  std::byte* memory = nullptr;  ///< Null for a scalar or a virtual tensor.
  double scalar = 0;
  std::vector<double> values;
};

double pointwise_value(std::int64_t mode, const std::array<double, 3>& operands) {
  const auto [x, b, t] = operands;
  switch (mode) {
    case CUDNN_POINTWISE_ADD: return x + b;
    case CUDNN_POINTWISE_SUB: return x - b;
    case CUDNN_POINTWISE_MUL: return x * b;
    case CUDNN_POINTWISE_DIV: return x / b;
    case CUDNN_POINTWISE_EXP: return std::exp(x);
    case CUDNN_POINTWISE_LOG: return std::log(x);
    case CUDNN_POINTWISE_CMP_GE: return x >= b ? 1 : 0;
    case CUDNN_POINTWISE_BINARY_SELECT: return t != 0 ? x : b;
    default: require(false, "the stand-in lacks this pointwise mode"); return 0;
  }
}

class Fusion {
 public:
  Fusion(Raw graph, Raw pack) : pack_(pack) {
    for (const std::int64_t number : numbers(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS)) {
      Raw operation = std::bit_cast<Raw>(number);
      if (is_given(operation, CUDNN_ATTR_OPERATION_MATMUL_DESC)) {
        add_matmul(operation);
      } else if (is_given(operation, CUDNN_ATTR_OPERATION_REDUCTION_DESC)) {
        add_reduction(operation);
      } else if (is_given(operation, CUDNN_ATTR_OPERATION_RESHAPE_XDESC)) {
        add_reshape(operation);
      } else {
        add_pointwise(operation);
      }
    }
  }

  void run() {
    for (auto& [id, tensor] : tensors_) tensor.load();
    for (const auto& [work, result] : steps_) {
      work();
      result->store();
    }
    for (auto& [id, tensor] : tensors_) tensor.values = {};
  }

 private:
  FusedTensor& tensor(Raw operation, Name name) {
    Raw raw = pointer(operation, name);
    const std::int64_t id = numbers(raw, CUDNN_ATTR_TENSOR_UNIQUE_ID)[0];
    return tensors_.try_emplace(id, raw, pack_).first->second;
  }

  static void require_fp32(Raw descriptor, Name name) {
    require(numbers(descriptor, name)[0] == CUDNN_DATA_FLOAT, "arithmetic must be in FP32");
  }

  void add_matmul(Raw operation) {
    require_fp32(pointer(operation, CUDNN_ATTR_OPERATION_MATMUL_DESC), CUDNN_ATTR_MATMUL_COMP_TYPE);
    FusedTensor& a = tensor(operation, CUDNN_ATTR_OPERATION_MATMUL_ADESC);
    FusedTensor& b = tensor(operation, CUDNN_ATTR_OPERATION_MATMUL_BDESC);
    FusedTensor& c = tensor(operation, CUDNN_ATTR_OPERATION_MATMUL_CDESC);
    require(c.memory == nullptr || c.type != DType::F32,
            "cuDNN adds to a stored FP32 product with atomics, which is not deterministic");
    // Tensor cores take every operand in the type of the graph's inputs.
    if (a.memory != nullptr) operands_ = format_of(a.type);
    steps_.emplace_back(
        [&a, &b, &c, format = operands_] {
          const auto rounded = [&](std::vector<double> values) {
            for (double& value : values) value = round_to(format, value);
            return values;
          };
          const std::vector<double> left = rounded(a.values);
          const std::vector<double> right = rounded(b.values);
          for_each_place(c.extents, [&](const Place& place) {
            const auto [example, head, row, column] = place;
            const Index first_left = a.at({example, head, row, 0});
            const Index first_right =
                b.at({example, head * b.extents[1] / c.extents[1], 0, column});
            double sum = 0;
            for (Index term = 0; term < a.extents[3]; ++term)
              sum +=
                  left[first_left + term * a.strides[3]] * right[first_right + term * b.strides[2]];
            c.values[c.at(place)] = sum;
          });
        },
        &c);
  }

  void add_reduction(Raw operation) {
    Raw reduction = pointer(operation, CUDNN_ATTR_OPERATION_REDUCTION_DESC);
    require_fp32(reduction, CUDNN_ATTR_REDUCTION_COMP_TYPE);
    const std::int64_t kind = numbers(reduction, CUDNN_ATTR_REDUCTION_OPERATOR)[0];
    const bool adds = kind == CUDNN_REDUCE_TENSOR_ADD;
    require(adds || kind == CUDNN_REDUCE_TENSOR_MAX, "the stand-in lacks this reduction");
    FusedTensor& x = tensor(operation, CUDNN_ATTR_OPERATION_REDUCTION_XDESC);
    FusedTensor& y = tensor(operation, CUDNN_ATTR_OPERATION_REDUCTION_YDESC);
    steps_.emplace_back(
        [&x, &y, adds] {
          y.values.assign(y.span, adds ? 0 : -HUGE_VAL);
          for_each_place(x.extents, [&](const Place& place) {
            double& total = y.under(place, x.extents);
            total = adds ? total + x.values[x.at(place)] : std::max(total, x.values[x.at(place)]);
          });
        },
        &y);
  }

  void add_reshape(Raw operation) {
    FusedTensor& x = tensor(operation, CUDNN_ATTR_OPERATION_RESHAPE_XDESC);
    FusedTensor& y = tensor(operation, CUDNN_ATTR_OPERATION_RESHAPE_YDESC);
    require(x.span == y.span, "a reshape is a view of the same values");
    steps_.emplace_back([&x, &y] { y.values = x.values; }, &y);
  }

  void add_pointwise(Raw operation) {
    Raw function = pointer(operation, CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR);
    const std::int64_t mode = numbers(function, CUDNN_ATTR_POINTWISE_MODE)[0];
    if (mode != CUDNN_POINTWISE_CMP_GE) require_fp32(function, CUDNN_ATTR_POINTWISE_MATH_PREC);
    FusedTensor& y = tensor(operation, CUDNN_ATTR_OPERATION_POINTWISE_YDESC);
    if (mode == CUDNN_POINTWISE_GEN_INDEX) {
      const std::int64_t axis = numbers(function, CUDNN_ATTR_POINTWISE_AXIS)[0];
      // The fault lets only the later rows see a key too many, where that changes the least.
      const Index late_from =
          axis == 2 && mode_is("late-mask") ? y.extents[2] / 2 : y.extents.at(axis);
      steps_.emplace_back(
          [&y, axis, late_from] {
            for_each_place(y.extents, [&](const Place& place) {
              const Index number = place.at(axis);
              y.values[y.at(place)] = static_cast<double>(number < late_from ? number : number + 1);
            });
          },
          &y);
      return;
    }
    std::vector<FusedTensor*> inputs;
    for (const Name name :
         {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
          CUDNN_ATTR_OPERATION_POINTWISE_TDESC}) {
      if (is_given(operation, name)) inputs.push_back(&tensor(operation, name));
    }
    steps_.emplace_back(
        [&y, inputs, mode] {
          for_each_place(y.extents, [&](const Place& place) {
            std::array<double, 3> operands{};
            for (std::size_t i = 0; i < inputs.size(); ++i)
              operands.at(i) = inputs[i]->under(place, y.extents);
            y.values[y.at(place)] = pointwise_value(mode, operands);
          });
        },
        &y);
  }

  Raw pack_;  ///< Valid only in the constructor.
  Format operands_ = Format::FP32;
  std::map<std::int64_t, FusedTensor> tensors_;
  std::vector<std::pair<std::function<void()>, FusedTensor*>> steps_;
};

}  // namespace

std::function<void()> read_fusion(Raw graph, Raw pack) {
  return [fusion = std::make_shared<Fusion>(graph, pack)] { fusion->run(); };
}

}  // namespace mantissa::stand_in
