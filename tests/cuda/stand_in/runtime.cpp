// The CUDA runtime: GPUs, memory, streams, events and graphs.
#include <sys/mman.h>

#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "core/base/machine.hpp"
#include "core/base/text.hpp"
#include "tests/cuda/stand_in/stand_in.hpp"

namespace {

/// A point in a stream, and the time at which the GPU passed it.
struct Mark {
  cudaStream_t stream;
  bool passed = false;
  double ms = 0;
};

struct Task {
  double cost_ms = 0;
  std::function<void()> work;
  std::shared_ptr<Mark> awaits, reaches;
};

}  // namespace

struct CUstream_st {
  std::deque<Task> tasks;
  std::optional<std::vector<Task>> captured;
};

struct CUevent_st {
  bool clocked = false;
  bool sleeps = false;
  std::shared_ptr<Mark> mark;
};

struct CUgraph_st {
  std::vector<Task> tasks;
};

struct CUgraphExec_st {
  std::vector<Task> tasks;
  int replays = 0;
};

namespace mantissa::stand_in {
namespace {

constexpr Index context_bytes = 300 * mebibyte;

constexpr std::array gpus{
    // With so few multiprocessors, kernels must loop over their tensors.
    GpuFacts{"Stand-in with two multiprocessors", 86, 2, 2048 * mebibyte, 101376, 1536, 16,
             6 << 20},
    GpuFacts{"Stand-in for a T4", 75, 40, 15360 * mebibyte, 65536, 1024, 16, 4 << 20},
    GpuFacts{"Stand-in for an RTX 3090", 86, 82, 24576 * mebibyte, 101376, 1536, 16, 6 << 20},
    GpuFacts{"Stand-in for an H100", 90, 132, 81559 * mebibyte, 232448, 2048, 32, 50 << 20},
    GpuFacts{"Stand-in for a GTX 1080 Ti", 61, 28, 11264 * mebibyte, 49152, 2048, 32, 2816 << 10},
    GpuFacts{"Stand-in for an A100", 80, 108, 40960 * mebibyte, 166912, 2048, 32, 40 << 20},
    GpuFacts{"Stand-in for an RTX 4090", 89, 128, 24564 * mebibyte, 101376, 1536, 24, 72 << 20},
    GpuFacts{"Stand-in for an RTX 5090", 120, 170, 31744 * mebibyte, 101376, 1536, 24, 96 << 20},
    GpuFacts{"Stand-in for a V100", 70, 80, 16384 * mebibyte, 98304, 2048, 32, 6 << 20}};

struct Machine {
  std::recursive_mutex mutex;
  std::map<const std::byte*, Index> allocations, pinned;
  std::set<cudaStream_t> streams;
  std::string broken_rule;
  double clock_ms = 0;
  bool crowded = false;
};

Machine& machine() {
  static auto* const only = new Machine;  // Never freed: back ends may be static too.
  return *only;
}

thread_local int current = 0;
thread_local int captures = 0;

Index free_bytes() {
  if (mode_is("full")) return 32 * mebibyte;
  if (mode_is("plan-only")) return Index{1} << 40;
  Index free = current_gpu().memory - context_bytes;
  for (const auto& [first, bytes] : machine().allocations) free -= bytes;
  return free;
}

bool holds(const std::map<const std::byte*, Index>& blocks, const void* first, Index bytes) {
  const auto* begin = static_cast<const std::byte*>(first);
  const auto next = blocks.upper_bound(begin);
  return next != blocks.begin() &&
         begin + bytes <= std::prev(next)->first + std::prev(next)->second;
}

// NOLINTBEGIN(misc-no-recursion): a stream may wait for another
void run_next(cudaStream_t stream);

void run_until(const Mark& mark) {
  while (!mark.passed) run_next(mark.stream);
}

void run_next(cudaStream_t stream) {
  const Task task = std::move(stream->tasks.front());
  stream->tasks.pop_front();
  if (task.awaits) run_until(*task.awaits);
  if (task.work && machine().broken_rule.empty()) task.work();
  machine().clock_ms += task.cost_ms;
  if (task.reaches) *task.reaches = {stream, true, machine().clock_ms};
}
// NOLINTEND(misc-no-recursion)

void drain(cudaStream_t stream) {
  while (!stream->tasks.empty()) run_next(stream);
}

/// Runs `body` under the lock, and gives the status that every call has after a fault.
template <class Body>
cudaError_t call(const Body& body) {
  const std::scoped_lock lock(machine().mutex);
  body();
  return machine().broken_rule.empty() ? cudaSuccess : cudaErrorIllegalAddress;
}

/// For the calls that a capture forbids.
template <class Body>
cudaError_t blocking_call(const Body& body) {
  return call([&] {
    if (require(captures == 0, "nothing may wait or allocate during a capture")) body();
  });
}

cudaError_t submit(cudaStream_t stream, Task task) {
  return call([&] {
    if (!require(machine().streams.contains(stream), "work needs a stream of its own")) return;
    stream->captured ? stream->captured->push_back(std::move(task))
                     : stream->tasks.push_back(std::move(task));
  });
}

cudaError_t take(std::map<const std::byte*, Index>& blocks, void** memory, std::size_t bytes) {
  return blocking_call([&] {
    *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!mode_is("plan-only")) std::memset(*memory, 0xff, bytes);
    blocks[static_cast<std::byte*>(*memory)] = static_cast<Index>(bytes);
  });
}

cudaError_t give_back(std::map<const std::byte*, Index>& blocks, void* memory) {
  return blocking_call([&] {
    for (cudaStream_t stream : machine().streams) drain(stream);
    const auto block = blocks.extract(static_cast<std::byte*>(memory));
    if (require(!block.empty(), "only allocations may be freed")) munmap(memory, block.mapped());
  });
}

}  // namespace

bool mode_is(std::string_view word) {
  const std::string mode = environment("MANTISSA_STAND_IN");
  const std::vector<std::string_view> words = split(mode, ' ');
  return std::count(words.begin(), words.end(), word) > 0;
}

const GpuFacts& current_gpu() {
  return gpus.at(current);
}

bool require(bool holds, const std::string& rule) {
  const std::scoped_lock lock(machine().mutex);
  if (!holds && machine().broken_rule.empty()) machine().broken_rule = rule;
  return holds;
}

bool is_on_gpu(const void* first, Index bytes) {
  const std::scoped_lock lock(machine().mutex);
  return holds(machine().allocations, first, bytes);
}

bool is_capturing(cudaStream_t stream) {
  return stream != nullptr && stream->captured.has_value();
}

cudaError_t enqueue(cudaStream_t stream, double cost_ms, std::function<void()> work) {
  return submit(stream, {cost_ms, mode_is("plan-only") ? nullptr : std::move(work)});
}

}  // namespace mantissa::stand_in

using namespace mantissa;
using namespace mantissa::stand_in;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

cudaError_t cudaGetLastError() {
  return call([] {});
}

const char* cudaGetErrorName(cudaError_t /*status*/) {
  return "stand-in";
}

const char* cudaGetErrorString(cudaError_t /*status*/) {
  return machine().broken_rule.c_str();
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  return call([&] { *version = CUDART_VERSION; });
}

cudaError_t cudaDriverGetVersion(int* version) {
  return cudaRuntimeGetVersion(version);
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call([&] { *count = gpus.size(); });
}

cudaError_t cudaSetDevice(int number) {
  return call([&] { current = number; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int number) {
  return call([&] {
    const GpuFacts& gpu = gpus.at(number);
    *properties = {};
    std::string_view(gpu.name).copy(static_cast<char*>(properties->name), 255);
    properties->major = gpu.architecture / 10;
    properties->minor = gpu.architecture % 10;
    properties->multiProcessorCount = gpu.multiprocessors;
  });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return call([&] {
    *free = machine().crowded ? (512 + 12) * mebibyte : free_bytes();
    *total = current_gpu().memory;
  });
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  const std::scoped_lock lock(machine().mutex);
  const bool crowded_out = mode_is("crowded") && static_cast<Index>(bytes) > 12 * mebibyte;
  machine().crowded = machine().crowded || crowded_out;
  if (crowded_out || static_cast<Index>(bytes) > free_bytes()) return cudaErrorMemoryAllocation;
  return take(machine().allocations, memory, bytes);
}

cudaError_t cudaFree(void* memory) {
  return give_back(machine().allocations, memory);
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return take(machine().pinned, memory, bytes);
}

cudaError_t cudaFreeHost(void* memory) {
  return give_back(machine().pinned, memory);
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  require(is_on_gpu(memory, static_cast<Index>(bytes)), "a fill must stay in its allocation");
  return enqueue(stream, 0.001, [=] { std::memset(memory, value, bytes); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const std::scoped_lock lock(machine().mutex);
  const auto size = static_cast<Index>(bytes);
  const bool upload = kind == cudaMemcpyHostToDevice;
  require(is_on_gpu(upload ? to : from, size) && !is_on_gpu(upload ? from : to, size),
          "a copy must stay in its allocation, and go the way that it says");
  const cudaError_t status = enqueue(stream, 0.001, [=] { std::memcpy(to, from, bytes); });
  if (mode_is("backwards") && holds(machine().pinned, from, size)) drain(stream);
  return status;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return call([&] { machine().streams.insert(*stream = new CUstream_st); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call([&] {
    drain(stream);
    machine().streams.erase(stream);
    delete stream;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return blocking_call([&] { drain(stream); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  require(!is_capturing(stream), "a capture may not wait for work outside it");
  return submit(stream, {.awaits = event->mark});
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call([&] {
    *event =
        new CUevent_st{(flags & cudaEventDisableTiming) == 0, (flags & cudaEventBlockingSync) != 0};
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call([&] { delete event; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  require(!is_capturing(stream), "an event in a capture has no time");
  event->mark = std::make_shared<Mark>(Mark{stream});
  return submit(stream, {.reaches = event->mark});
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return blocking_call([&] {
    require(event->sleeps, "a wait for an event must not spin a core");
    if (event->mark) run_until(*event->mark);
  });
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  const auto time_of = [](cudaEvent_t event) {
    const bool passed = event->clocked && event->mark && event->mark->passed;
    return require(passed, "only clocked events that have passed have a time") ? event->mark->ms
                                                                               : 0;
  };
  return call([&] { *ms = static_cast<float>(time_of(end) - time_of(start)); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return blocking_call([&] {
    stream->captured.emplace();
    ++captures;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return call([&] {
    if (!require(is_capturing(stream), "only a capture that has begun can end")) return;
    *graph =
        new CUgraph_st{std::exchange(stream->captured, std::nullopt).value_or(std::vector<Task>{})};
    --captures;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call([&] { delete graph; });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  return blocking_call([&] { *executable = new CUgraphExec_st{graph->tasks}; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return call([&] { delete executable; });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  // An engine's trial is replayed fewer times than this.
  if (++executable->replays == 4 && mode_is("lost")) {
    submit(stream, {.work = [] { require(false, "the GPU fell off the bus"); }});
  }
  for (const Task& task : executable->tasks) submit(stream, task);
  return cudaGetLastError();
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
