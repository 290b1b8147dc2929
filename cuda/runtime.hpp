// The CUDA runtime's errors as exceptions, and its resources as owned values.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <string_view>

#include "core/base/index.hpp"

namespace mantissa::cuda {

/// Throws an error that names the remedy. `doing` completes "The GPU failed while".
[[noreturn]] void fail(std::string_view doing, std::string_view cause);

/// Throws `std::bad_alloc` if memory ran out, which the GPU survives, and otherwise fails.
void check(cudaError_t status, std::string_view doing);

/// A failure to release is ignored: it repeats one that was reported when the GPU was lost.
template <class Handle, auto release>
struct Release {
  void operator()(Handle handle) const { (void)release(handle); }
};

template <class Handle, auto release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<Handle, release>>;

using DeviceMemory = Owned<std::byte*, cudaFree>;
/// Host memory that the GPU can read and write directly.
using PinnedMemory = Owned<std::byte*, cudaFreeHost>;
using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using Graph = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

/// `9.14.0` for a library's 91400.
std::string version_text(std::size_t number);

DeviceMemory device_memory(Index bytes);
PinnedMemory pinned_memory(Index bytes);
Stream new_stream();

enum class Clocked : std::uint8_t { No, Yes };
Event new_event(Clocked clocked);

void record(const Event& event, cudaStream_t stream);
/// Holds back the stream's later work, not the host.
void order_after(cudaStream_t stream, const Event& event);
/// The thread sleeps.
void wait_for(const Event& event);
/// The thread may spin, so this is for short waits.
void wait_for(cudaStream_t stream);
double milliseconds_between(const Event& start, const Event& end);

/// Queues work on a stream, and neither waits nor allocates, so that it can be captured.
using Launch = std::function<void(cudaStream_t)>;

/// Records what `work` queues, without running it.
Graph capture(cudaStream_t stream, const Launch& work);
void replay(const Graph& graph, cudaStream_t stream);

}  // namespace mantissa::cuda
