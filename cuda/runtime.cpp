#include "cuda/runtime.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "core/base/text.hpp"

namespace mantissa::cuda {

void fail(std::string_view doing, std::string_view cause) {
  throw std::runtime_error(fmt::format(
      "The GPU failed while {}: {}. What was saved is intact. Start Mantissa again, and "
      "if it recurs, run mantissa-cli doctor or use the device cpu.",
      doing, trimmed(cause)));
}

void check(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  // Reading an error clears it, unless it has ended the process's use of the GPU.
  (void)cudaGetLastError();
  if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion) {
    throw std::runtime_error(fmt::format(
        "This build has no kernels that this GPU and its driver can run ({}). Update the driver, "
        "or build Mantissa on this machine with -DCMAKE_CUDA_ARCHITECTURES=native.",
        cudaGetErrorName(status)));
  }
  fail(doing, fmt::format("{} ({})", cudaGetErrorString(status), cudaGetErrorName(status)));
}

std::string version_text(std::size_t number) {
  return fmt::format("{}.{}.{}", number / 10000, number / 100 % 100, number % 100);
}

DeviceMemory device_memory(Index bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, std::max<Index>(bytes, 1)), "taking memory");
  return DeviceMemory(static_cast<std::byte*>(memory));
}

PinnedMemory pinned_memory(Index bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, std::max<Index>(bytes, 1), cudaHostAllocMapped),
        "pinning host memory");
  return PinnedMemory(static_cast<std::byte*>(memory));
}

Stream new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  return Stream(stream);
}

Event new_event(Clocked clocked) {
  cudaEvent_t event = nullptr;
  // A wait would otherwise spin, and take a core from the data loader and the window.
  const unsigned flags =
      cudaEventBlockingSync | (clocked == Clocked::Yes ? cudaEventDefault : cudaEventDisableTiming);
  check(cudaEventCreateWithFlags(&event, flags), "making an event");
  return Event(event);
}

void record(const Event& event, cudaStream_t stream) {
  check(cudaEventRecord(event.get(), stream), "queueing work");
}

void order_after(cudaStream_t stream, const Event& event) {
  check(cudaStreamWaitEvent(stream, event.get(), 0), "queueing work");
}

void wait_for(const Event& event) {
  check(cudaEventSynchronize(event.get()), "working");
}

void wait_for(cudaStream_t stream) {
  check(cudaStreamSynchronize(stream), "working");
}

double milliseconds_between(const Event& start, const Event& end) {
  float elapsed = 0;
  check(cudaEventElapsedTime(&elapsed, start.get(), end.get()), "reading its clock");
  return elapsed;
}

Graph capture(cudaStream_t stream, const Launch& work) {
  constexpr std::string_view doing = "recording a graph";
  // Thread-local, so that another thread may plan or allocate meanwhile.
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), doing);
  std::exception_ptr fault;
  try {
    work(stream);
  } catch (...) {
    fault = std::current_exception();  // The capture must end, or the stream stays unusable.
  }
  cudaGraph_t recorded = nullptr;
  const cudaError_t ended = cudaStreamEndCapture(stream, &recorded);
  const Owned<cudaGraph_t, cudaGraphDestroy> owner(recorded);
  if (fault) std::rethrow_exception(fault);
  check(ended, doing);
  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiateWithFlags(&graph, recorded, 0), doing);
  return Graph(graph);
}

void replay(const Graph& graph, cudaStream_t stream) {
  check(cudaGraphLaunch(graph.get(), stream), "replaying a graph");
}

}  // namespace mantissa::cuda
