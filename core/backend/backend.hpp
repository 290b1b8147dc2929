// What a device offers the engine. Back ends are modules that export `mantissa_backend`.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/backend/program.hpp"

namespace mantissa {

struct DeviceInfo {
  std::string id;  ///< As `--device` takes it.
  std::string name;
  std::string instruction_set;
  std::string libraries;
  int threads = 1;
  std::vector<Format> native_formats;  ///< Any other is emulated.
};

/// Device memory, aligned to `tensor_alignment` and zero at first.
class Buffer {
 public:
  virtual ~Buffer() = default;
  /// What the device really set aside, which may be more than was asked for.
  virtual Index allocated_bytes() const = 0;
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
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual DeviceInfo info() const = 0;
  virtual Index free_bytes() const = 0;
  /// All the scratch that `op` needs: running a program allocates nothing.
  virtual Index workspace_bytes(const Program& program, const Op& op) = 0;
  /// Throws `std::bad_alloc` if the device has no room.
  virtual std::unique_ptr<Buffer> allocate(Index bytes) = 0;
  /// The back end and all three arguments must outlive the result.
  virtual std::unique_ptr<Executable> prepare(const Program& program, Buffer& state,
                                              Buffer& arena) = 0;
};

/// Raise this when a type that crosses the module boundary changes.
inline constexpr int backend_interface_version = 1;

/// A module's one symbol. It returns null if `version` is not the one that it was built with.
using BackendEntry = Backend*(int version, int threads);

}  // namespace mantissa
