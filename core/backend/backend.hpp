// What a device offers the engine. Back ends are modules that export `mantissa_devices`.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/backend/device_info.hpp"
#include "core/backend/program.hpp"

namespace mantissa {

/// Device memory, aligned to `tensor_alignment` and zero at first.
class Buffer {
 public:
  virtual ~Buffer() = default;
  /// What the device really set aside, which may be more than was asked for.
  virtual Index allocated_bytes() const = 0;
  /// Both wait for any work that is queued.
  virtual void write(Index offset, std::span<const std::byte> data) = 0;
  virtual void read(Index offset, std::span<std::byte> data) const = 0;
};

/// Asked before an op, with the op's number. It may block; false abandons the program.
using Gate = std::function<bool(std::size_t)>;

/// A program bound to its memory.
class Executable {
 public:
  virtual ~Executable() = default;
  /// False if the gate ended it early.
  virtual bool run(const Gate& gate) = 0;
  /// Runs it once, and gives each op's milliseconds by the device's clock.
  virtual std::vector<double> run_timed() = 0;
};

/// The values of one of a program's inputs for one step.
struct StepInput {
  std::span<const std::byte> bytes;
  /// For a GPU only: `bytes` are then an `Index` for each item, its row in this table.
  const Buffer* table = nullptr;
};

/// By the device's own clock.
struct DeviceTiming {
  double busy_ms = 0;
  double idle_ms = 0;  ///< Since the step before it ended.
  StepParts parts;     ///< In the shares of the latest step that was timed part by part.
};

/// A program that runs many times, on a device that may work while the host gets ahead.
class StepQueue {
 public:
  virtual ~StepQueue() = default;
  /// How many steps may have been pushed and not yet popped.
  virtual Index depth() const = 0;
  /// Device memory outside the buffers, in which a batch waits for its step.
  virtual Index allocated_bytes() const = 0;
  virtual std::vector<EngineChoice> engines() const = 0;
  /// Takes the program's inputs in order. False if the gate ended the step; a GPU asks it only
  /// before the first op.
  virtual bool push(std::span<const StepInput> inputs, const Gate& gate) = 0;
  /// Waits for the oldest step, and gives the values of the program's `reported` tensors in order.
  /// Empty if `push` did the work, so that the host's clock is the one to go by.
  virtual std::optional<DeviceTiming> pop(std::span<double> reported) = 0;
};

/// All that the compiler needs to know of a device.
class WorkspaceRule {
 public:
  virtual ~WorkspaceRule() = default;
  /// All the scratch that `op` needs: running a program allocates nothing.
  virtual Index workspace_bytes(const Program& program, const Op& op) = 0;
  /// Whether its matmuls can apply an activation, and its convolutions take batch statistics. A
  /// GPU's are those of libraries, which are not told to.
  virtual bool has_epilogues() const { return false; }
  /// Whether its batched matmuls can read and write matrices wherever they lie. cuBLAS has one
  /// stride for a batch, where the heads of several sequences need two.
  virtual bool has_strided_matmuls() const { return false; }
};

/// It belongs to the thread that opened it.
class Backend : public WorkspaceRule {
 public:
  virtual DeviceInfo info() const = 0;
  /// What runs may take.
  virtual Index free_bytes() const = 0;
  /// Empty if the device uses the host's memory.
  virtual std::optional<GpuMemory> gpu_memory() const = 0;
  /// Throws `std::bad_alloc` if the device has no room.
  virtual std::unique_ptr<Buffer> allocate(Index bytes) = 0;
  /// A GPU times its engines while it prepares a program. Once `is_stopped` holds, it takes the
  /// first that works, and does not store that choice.
  virtual void stop_tuning_when(const std::function<bool()>& /*is_stopped*/) {}

  // The back end and all three arguments must outlive the result. Preparing may overwrite the
  // workspace, and the results of matmuls, convolutions and attention.
  virtual std::unique_ptr<Executable> prepare(const Program& program, Buffer& state,
                                              Buffer& arena) = 0;
  virtual std::unique_ptr<StepQueue> prepare_steps(const Program& program, Buffer& state,
                                                   Buffer& arena) = 0;
};

struct DeviceOffer {
  DeviceInfo info;
  std::string unavailable_reason;  ///< Why it cannot be used, and the remedy. Empty if it can.
};

struct CpuOptions {
  int threads = 0;
  CpuBf16 bf16 = CpuBf16::Auto;
};

/// The devices of one module.
class Devices {
 public:
  virtual ~Devices() = default;
  /// Opens none of them. Throws, with the cause and the remedy, if there is none.
  virtual std::vector<DeviceOffer> offers() const = 0;
  /// `number` is a place in `offers`.
  virtual std::unique_ptr<Backend> open(std::size_t number, const CpuOptions& options) const = 0;
};

/// Raise this when a type that crosses the module boundary changes.
inline constexpr int backend_interface_version = 11;

/// A module's one symbol. It returns null if `version` is not the one that it was built with.
using ModuleEntry = const Devices*(int version);

}  // namespace mantissa
