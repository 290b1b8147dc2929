// A tensor whose values are known before training, such as a mask or a table of positions.
#pragma once

#include <functional>
#include <memory>

#include "core/graph/layout.hpp"
#include "core/numeric/dtype.hpp"

namespace mantissa {

/// Along an axis with a stride of zero it does not vary and takes no memory, so a mask that is the
/// same for every example serves any batch.
class Constant {
 public:
  using Place = std::span<const Index>;
  using Generator = std::function<double(Place)>;

  static constexpr double max_values = 0x1p26;

  /// In row-major order. The type is F32 for any floating point, I32 or U8 (bool).
  Constant(Dims shape, std::vector<double> values, DType kind = DType::F32);

  /// Asks for one value at each place of `varying`, which has 1 along the axes that do not vary.
  /// Throws `InputError`, with a clause, past the limit.
  static Constant generate(const Dims& shape, const Dims& varying, const Generator& value,
                           DType kind = DType::F32);
  static Constant filled(const Dims& shape, double value, DType kind = DType::F32);

  /// Its dims, but with 1 along the axes that do not vary.
  Dims varying() const;
  double at(Place place) const;
  /// Over `varying()`, in row-major order.
  std::vector<double> values() const;
  /// Its one value, if it does not vary at all.
  std::optional<double> scalar() const;

  Constant viewed(Dims shape, Strided place) const;
  Constant expanded(const Dims& shape) const {
    return viewed(shape, broadcast_to(strided, dims, shape));
  }

  Dims dims;
  DType type;
  Strided strided;

 private:
  std::shared_ptr<const std::vector<double>> values_;
};

/// Calls `visit` with each place in row-major order.
void for_each_place(const Dims& dims, const std::function<void(Constant::Place)>& visit);

}  // namespace mantissa
