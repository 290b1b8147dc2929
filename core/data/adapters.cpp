#include "core/data/adapters.hpp"

#include "core/data/example_order.hpp"

namespace mantissa {
namespace {

class Adapter : public Dataset {
 public:
  explicit Adapter(std::unique_ptr<Dataset> data) : data_(std::move(data)) {}

  std::uint64_t stamp(Index example) const override { return data_->stamp(source_of(example)); }
  std::vector<std::string> faults() const override { return data_->faults(); }
  Index warm(Index example) const override { return data_->warm(source_of(example)); }

 protected:
  const Dataset& source() const { return *data_; }
  virtual Index source_of(Index training_example) const { return training_example; }

 private:
  std::unique_ptr<Dataset> data_;
};

class Repeated final : public Adapter {
 public:
  Repeated(std::unique_ptr<Dataset> data, Index channels)
      : Adapter(std::move(data)), channels_(channels) {}

  void read(Split split, Index example, std::span<std::byte> input,
            std::span<std::byte> target) const override {
    source().read(split, example, input.first(input.size() / channels_), target);
    // From the end, so that no pixel is overwritten before it is read.
    for (std::size_t i = input.size(); i-- > 0;) input[i] = input[i / channels_];
  }

 private:
  std::size_t channels_;
};

class HeldOut final : public Adapter {
 public:
  HeldOut(std::unique_ptr<Dataset> data, std::vector<Index> order, Index count)
      : Adapter(std::move(data)),
        order_(std::move(order)),
        first_held_(std::ssize(order_) - count) {
    std::sort(order_.begin(), order_.begin() + first_held_);
  }

  void read(Split split, Index example, std::span<std::byte> input,
            std::span<std::byte> target) const override {
    source().read(Split::Train, order_[split == Split::Test ? first_held_ + example : example],
                  input, target);
  }

 protected:
  Index source_of(Index training_example) const override { return order_[training_example]; }

 private:
  std::vector<Index> order_;
  Index first_held_;
};

}  // namespace

std::unique_ptr<Dataset> repeated(std::unique_ptr<Dataset> data, Index channels) {
  return std::make_unique<Repeated>(std::move(data), channels);
}

std::unique_ptr<Dataset> held_out(std::unique_ptr<Dataset> data, Index total, Index count,
                                  bool is_sorted) {
  return std::make_unique<HeldOut>(std::move(data), fixed_order(total, is_sorted), count);
}

}  // namespace mantissa
