#include "cuda/gpu_steps.hpp"

#include <cstring>
#include <utility>

#include "core/base/machine.hpp"

namespace mantissa::cuda {
namespace {

constexpr Index input_alignment = 16;

/// Room for each input's values, or for their rows in a table.
Index waiting_bytes(const Program& program) {
  Index bytes = 0;
  for (const TensorId id : program.inputs) {
    const Index row_numbers = program[id].shape.n * Index{sizeof(Index)};
    bytes += round_up(std::max(program[id].bytes(), row_numbers), input_alignment);
  }
  return bytes;
}

}  // namespace

GpuSteps::GpuSteps(const std::shared_ptr<Gpu>& gpu, const Program& program, Buffer& state,
                   Buffer& arena)
    : gpu_(gpu),
      program_(program),
      bound_(gpu, program, state, arena),
      replays_(environment("MANTISSA_CUDA_GRAPHS") != "0"),
      waiting_(gpu, waiting_bytes(program)) {
  for (Slot& each : slots_) each.report = pinned_memory(program.bytes_of(program.reported));
  for (Index op = 0; op < std::ssize(program.instructions); ++op) {
    const Phase phase = program.instructions[op].phase;
    if (stretches_.empty() || stretches_.back().phase != phase)
      stretches_.push_back({phase, {op, op}});
    ++stretches_.back().ops.end;
  }
}

GpuSteps::~GpuSteps() {
  // After a fault, steps may still be open, and they use this object's memory.
  (void)cudaStreamSynchronize(uploads_.get());
  (void)cudaStreamSynchronize(gpu_->stream());
}

bool GpuSteps::push(std::span<const StepInput> inputs, const Gate& gate) {
  if (pushed_ - popped_ >= max_open) throw std::logic_error("Too many steps are open.");
  if (!gate(0)) return false;
  cudaStream_t stream = gpu_->stream();
  // The first step is launched op by op, so that every kernel is loaded before the capture.
  if (replays_ && pushed_ == 1) {
    const auto graph_of = [&](Range ops) {
      return capture(stream, [&](cudaStream_t recorded) { bound_.launch(ops, recorded); });
    };
    graph_ = graph_of({0, stretches_.back().ops.end});
    for (Stretch& stretch : stretches_) stretch.graph = graph_of(stretch.ops);
  }
  const std::vector<Transfer> deliveries = upload(inputs);
  order_after(stream, uploaded_);
  record(slot(pushed_).start, stream);
  launch_transfers(deliveries, stream);
  record(delivered_, stream);
  launch_ops(stream);
  launch_transfers(report_into(slot(pushed_)), stream);
  record(slot(pushed_).end, stream);
  ++pushed_;
  return true;
}

std::optional<DeviceTiming> GpuSteps::pop(std::span<double> reported) {
  const Slot& oldest = slot(popped_);
  wait_for(oldest.end);
  std::memcpy(reported.data(), oldest.report.get(), reported.size_bytes());
  const double idle_ms =
      popped_ == 0 ? 0 : milliseconds_between(slot(popped_ - 1).end, oldest.start);
  if (is_timed_in_parts(popped_++)) parts_ = timed_parts(oldest.start);
  DeviceTiming timing{milliseconds_between(oldest.start, oldest.end), std::max(0.0, idle_ms),
                      parts_};
  const double factor = parts_.total() > 0 ? timing.busy_ms / parts_.total() : 0;
  timing.parts.upload_ms *= factor;
  for (double& ms : timing.parts.phase_ms) ms *= factor;
  return timing;
}

void GpuSteps::launch_ops(cudaStream_t stream) {
  const bool in_parts = is_timed_in_parts(pushed_);
  if (graph_ && !in_parts) {
    replay(graph_, stream);
    return;
  }
  if (in_parts) record(ops_start_, stream);
  for (const Stretch& stretch : stretches_) {
    stretch.graph ? replay(stretch.graph, stream) : bound_.launch(stretch.ops, stream);
    if (in_parts) record(stretch.end, stream);
  }
}

StepParts GpuSteps::timed_parts(const Event& start) const {
  StepParts parts{milliseconds_between(start, ops_start_)};
  const Event* before = &ops_start_;
  for (const Stretch& stretch : stretches_) {
    parts[stretch.phase] += milliseconds_between(*std::exchange(before, &stretch.end), stretch.end);
  }
  return parts;
}

std::vector<Transfer> GpuSteps::upload(std::span<const StepInput> inputs) {
  Index bytes = 0;
  for (const StepInput& input : inputs) bytes += round_up(std::ssize(input.bytes), input_alignment);
  // Sized here, since rows in a table take far less than the images do.
  if (bytes > pinned_bytes_) {
    wait_for(uploads_.get());
    for (Slot& each : slots_) each.batch = pinned_memory(bytes);
    pinned_bytes_ = bytes;
  }

  std::byte* pinned = slot(pushed_).batch.get();
  std::byte* waiting = GpuBuffer::address_of(waiting_);
  std::vector<Transfer> deliveries;
  Index offset = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto [values, table] = inputs[i];
    const Tensor& tensor = program_[program_.inputs[i]];
    std::byte* to = bound_.address(program_.inputs[i]);
    std::memcpy(pinned + offset, values.data(), values.size());
    if (table == nullptr) {
      deliveries.push_back({waiting + offset, to, tensor.bytes()});
    } else {
      deliveries.push_back({GpuBuffer::address_of(*table), to, tensor.bytes() / tensor.shape.n,
                            tensor.shape.n, reinterpret_cast<const Index*>(waiting + offset)});
    }
    offset += round_up(std::ssize(values), input_alignment);
  }
  order_after(uploads_.get(), delivered_);
  check(cudaMemcpyAsync(waiting, pinned, bytes, cudaMemcpyHostToDevice, uploads_.get()),
        "receiving a batch");
  record(uploaded_, uploads_.get());
  return deliveries;
}

// Value by value, since the parts of a report are not aligned for wider copies.
std::vector<Transfer> GpuSteps::report_into(const Slot& slot) const {
  std::vector<Transfer> transfers;
  std::byte* to = slot.report.get();
  for (const TensorId id : program_.reported) {
    transfers.push_back({bound_.address(id), to, sizeof(double), program_[id].shape.elements()});
    to += program_[id].bytes();
  }
  return transfers;
}

}  // namespace mantissa::cuda
