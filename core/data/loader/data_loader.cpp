#include "core/data/loader/data_loader.hpp"

#include <utility>

namespace mantissa {

DataLoader::DataLoader(const Dataset& data, ExampleOrder order, const LoaderShape& shape,
                       Index workers, std::unique_ptr<ExampleCache> cache)
    : data_(data), order_(std::move(order)), shape_(shape), cache_(std::move(cache)) {
  try {
    for (Index worker = 0; worker < workers; ++worker)
      workers_.emplace_back(&DataLoader::work, this);
  } catch (...) {
    dismiss_workers();
    throw;
  }
}

DataLoader::~DataLoader() {
  dismiss_workers();
}

void DataLoader::dismiss_workers() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  has_work_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void DataLoader::load(Index step, std::vector<std::byte>& inputs, std::vector<std::byte>& targets) {
  if (workers_.empty()) {
    read_examples(data_, Split::Train, order_.batch(step), shape_.batch, inputs, targets);
    return;
  }
  if (!shape_.prefetches) {
    const std::scoped_lock lock(mutex_);
    if (slots_.empty()) slots_.emplace_back();
    begin(slots_.front(), step);
    is_held_ = true;  // So that the workers are woken below.
  } else if (slots_.empty() || slots_.front().step != step) {
    hold();
    const std::scoped_lock lock(mutex_);
    slots_.clear();
    for (Index next = step; next < std::min(shape_.steps, step + batches_ahead); ++next)
      begin(slots_.emplace_back(), next);
  }
  std::unique_lock lock(mutex_);
  if (std::exchange(is_held_, false)) has_work_.notify_all();
  has_progressed_.wait(lock, [&] { return slots_.front().done == shape_.batch; });
  Slot ready = std::move(slots_.front());
  slots_.pop_front();
  if (ready.error) std::rethrow_exception(ready.error);
  inputs.swap(ready.inputs);
  if (!targets.empty()) targets.swap(ready.targets);
  if (!shape_.prefetches) {
    slots_.push_back(std::move(ready));  // For its buffers.
    return;
  }
  if (step + batches_ahead >= shape_.steps) return;
  begin(slots_.emplace_back(std::move(ready)), step + batches_ahead);
  lock.unlock();
  // It wakes the next itself, which keeps that cost out of the step.
  has_work_.notify_one();
}

void DataLoader::hold() {
  std::unique_lock lock(mutex_);
  is_held_ = true;
  has_progressed_.wait(lock, [&] { return busy_workers_ == 0; });
}

void DataLoader::begin(Slot& slot, Index step) {
  const std::span<const Index> examples = order_.batch(step);
  slot.step = step;
  slot.examples.assign(examples.begin(), examples.end());
  slot.inputs.resize(shape_.batch * shape_.input_bytes);
  slot.targets.resize(shape_.batch * shape_.target_bytes);
  slot.claimed = slot.done = 0;
}

void DataLoader::prepare(Slot& slot, Index row, std::vector<std::byte>& staging) const {
  staging.resize(shape_.input_bytes + shape_.target_bytes);
  const std::span input = std::span(staging).first(shape_.input_bytes);
  const std::span target = std::span(staging).last(shape_.target_bytes);
  const Index example = slot.examples[row];
  if (!cache_ || !cache_->fetch(example, staging)) {
    data_.read(Split::Train, example, input, target);
    if (cache_ && data_.stamp(example) != 0) cache_->keep(example, staging);
  }
  std::copy(input.begin(), input.end(), &slot.inputs[row * shape_.input_bytes]);
  std::copy(target.begin(), target.end(), &slot.targets[row * shape_.target_bytes]);
}

DataLoader::Slot* DataLoader::slot_with_work() {
  const auto found = std::find_if(slots_.begin(), slots_.end(),
                                  [&](const Slot& slot) { return slot.claimed < shape_.batch; });
  return is_held_ || found == slots_.end() ? nullptr : &*found;
}

void DataLoader::work() {
  std::vector<std::byte> staging;
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return is_closing_ || slot_with_work() != nullptr; });
    if (is_closing_) return;
    Slot& slot = *slot_with_work();
    const Index row = slot.claimed++;
    ++busy_workers_;
    if (slot_with_work() != nullptr) has_work_.notify_one();
    lock.unlock();
    std::exception_ptr error;
    try {
      prepare(slot, row, staging);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    if (error) slot.error = error;
    --busy_workers_;
    if (++slot.done == shape_.batch || is_held_) has_progressed_.notify_all();
  }
}

}  // namespace mantissa
