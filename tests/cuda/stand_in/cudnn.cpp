// cuDNN with no GPU. The real library describes, lists and builds every plan, from a description
// of the GPU in place of a handle; only running one is done here, from what was described.
#include <dlfcn.h>
#include <nlohmann/json.hpp>

#include <array>
#include <cstring>
#include <map>
#include <mutex>

#include "tests/cuda/stand_in/cudnn_attributes.hpp"
#include "tests/cuda/stand_in/cudnn_fusion.hpp"

using namespace mantissa::stand_in;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
extern "C" {
cudnnStatus_t __real_cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t, Raw*);
cudnnStatus_t __real_cudnnBackendFinalize(Raw);
cudnnStatus_t __real_cudnnBackendSetAttribute(Raw, Name, Type, std::int64_t, const void*);
cudnnStatus_t __real_cudnnBackendGetAttribute(Raw, Name, Type, std::int64_t, std::int64_t*, void*);
std::size_t __real_cudnnGetVersion();
std::size_t __real_cudnnGetCudartVersion();
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

struct cudnnContext {
  Raw gpu = nullptr;
  cudaStream_t stream = nullptr;
};

namespace mantissa::stand_in {
namespace {

std::mutex mutex;

Raw graph_of(Raw plan) {
  return pointer(pointer(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG),
                 CUDNN_ATTR_ENGINE_OPERATION_GRAPH);
}

/// Such a plan is compiled at run time, and cannot be loaded without a GPU. So it stays unfinished.
bool is_fused_plan(Raw descriptor) {
  return is_given(descriptor, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG) &&
         numbers(graph_of(descriptor), CUDNN_ATTR_OPERATIONGRAPH_OPS).size() > 1;
}

std::int64_t workspace_of(Raw plan) {
  const bool is_fused = is_fused_plan(plan);
  std::int64_t count = 0;
  std::int64_t bytes = 0;
  require(
      __real_cudnnBackendGetAttribute(
          is_fused ? pointer(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG) : plan,
          is_fused ? CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE : CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
          CUDNN_TYPE_INT64, 1, &count, &bytes) == CUDNN_STATUS_SUCCESS,
      "a plan has a workspace size");
  return bytes;
}

/// cuDNN has engines that compile at run time only if a driver loads. The toolkit's stub will do.
[[gnu::constructor]] void load_driver() {
  if (dlopen("libcuda.so.1", RTLD_NOW) == nullptr) dlopen(MANTISSA_DRIVER_STUB, RTLD_NOW);
}

std::string describe(const GpuFacts& gpu) {
  return nlohmann::json{{"deviceName", gpu.name},
                        {"deviceVer", gpu.architecture * 10},
                        {"multiProcessorCount", gpu.multiprocessors},
                        {"totalGlobalMem", gpu.memory},
                        {"l2CacheSize", gpu.cache_bytes},
                        {"maxSharedMemoryPerBlock", 48 << 10},
                        {"maxSharedMemoryPerBlockOptin", gpu.shared_memory},
                        {"reservedSharedMemoryPerBlock", gpu.architecture >= 80 ? 1024 : 0},
                        {"maxThreadsPerSM", gpu.threads_per_multiprocessor},
                        {"maxCtasPerSM", gpu.blocks_per_multiprocessor},
                        {"maxThreadsPerBlock", 1024},
                        {"maxBlockSize", {1024, 1024, 64}},
                        {"maxGridSize", {0x7fff'ffff, 65535, 65535}},
                        {"maxRegistersPerSM", 65536},
                        {"regsPerBlock", 65536},
                        {"warpSize", 32},
                        {"smClockRateKHz", 1'700'000},
                        {"memClockRateKHz", 5'000'000},
                        {"memoryBusWidth", 384},
                        {"oversizedSharedMemoryPerBlock", 0},
                        {"smCountOrigin", 0},
                        {"supportCoopLaunch", 1},
                        {"pciDeviceId", 0},
                        {"isTccDriver", 0},
                        {"cudaDeviceId", 0},
                        {"driverVer", CUDART_VERSION}}
      .dump();
}

struct EngineFacts {
  bool tensor_cores = false;
  std::int64_t number = 0;
};

EngineFacts evaluate(Raw configuration) {
  Raw engine = nullptr;
  __real_cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine);
  std::int64_t count = 0;
  __real_cudnnBackendGetAttribute(configuration, CUDNN_ATTR_ENGINECFG_ENGINE,
                                  CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count,
                                  static_cast<void*>(&engine));
  EngineFacts facts;
  __real_cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1,
                                  &count, &facts.number);
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  require(__real_cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                          CUDNN_TYPE_NUMERICAL_NOTE, notes.size(), &count,
                                          notes.data()) == CUDNN_STATUS_SUCCESS,
          "an engine has notes");
  for (const auto note : std::span(notes).first(count)) {
    facts.tensor_cores = facts.tensor_cores || note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
    require(note != CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC, "engines must be deterministic");
    require(note != CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION &&
                note != CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS,
            "engines must keep their operands whole, and sum in FP32");
  }
  cudnnBackendDestroyDescriptor(engine);
  return facts;
}

struct StridedTensor {
  std::vector<std::int64_t> extents, strides;  ///< In NCHW order.
  StoredValues values;

  StridedTensor(Raw tensor, Raw pack)
      : extents(numbers(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS)),
        strides(numbers(tensor, CUDNN_ATTR_TENSOR_STRIDES)) {
    values = {address_of(tensor, pack), type_of(tensor),
              1 + at(extents[0] - 1, extents[1] - 1, extents[2] - 1, extents[3] - 1)};
    values.require_on_gpu(numbers(tensor, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)[0]);
  }

  Index at(Index n, Index c, Index h, Index w) const {
    return n * strides[0] + c * strides[1] + h * strides[2] + w * strides[3];
  }
};

enum Role : std::uint8_t { Input, Filter, Output };

struct Convolution {
  std::array<StridedTensor, 3> tensors;
  Role result;
  std::vector<std::int64_t> stride, padding, dilation;
  bool tensor_cores;

  void run() const {
    std::array<std::vector<double>, 3> v;
    for (const Role role : {Input, Filter, Output}) {
      const StoredValues& stored = tensors.at(role).values;
      v.at(role) = role == result ? std::vector<double>(stored.count) : stored.read(tensor_cores);
    }
    // Engines are timed on memory that is still zero, and there are many.
    const auto is_zero = [&](int other) {
      const auto& values = v.at((result + other) % 3);
      return std::all_of(values.begin(), values.end(), [](double value) { return value == 0; });
    };
    if (!is_zero(1) || !is_zero(2)) accumulate(v);
    tensors.at(result).values.write(v.at(result));
  }

 private:
  /// `first` is where each tensor's channels start.
  void add_tap(std::array<std::vector<double>, 3>& v, const std::array<Index, 3>& first) const {
    const auto& [x, w, y] = tensors;
    const Index groups = x.extents[1] / w.extents[1];
    for (Index k = 0; k < w.extents[0]; ++k) {
      const Index group = k / (w.extents[0] / groups);
      for (Index c = 0; c < w.extents[1]; ++c) {
        double& input = v[Input][first[Input] + x.at(0, group * w.extents[1] + c, 0, 0)];
        double& weight = v[Filter][first[Filter] + w.at(k, c, 0, 0)];
        double& output = v[Output][first[Output] + y.at(0, k, 0, 0)];
        if (result == Output) output += input * weight;
        if (result == Input) input += output * weight;
        if (result == Filter) weight += output * input;
      }
    }
  }

  void accumulate(std::array<std::vector<double>, 3>& v) const {
    const auto& [x, w, y] = tensors;
    const Index rows = y.extents[2];
    const Index columns = y.extents[3];
    for (Index pixel = 0; pixel < y.extents[0] * rows * columns; ++pixel) {
      const Index n = pixel / columns / rows;
      const Index p = pixel / columns % rows;
      const Index q = pixel % columns;
      for (Index tap = 0; tap < w.extents[2] * w.extents[3]; ++tap) {
        const Index r = tap / w.extents[3];
        const Index s = tap % w.extents[3];
        const Index row = p * stride[0] - padding[0] + r * dilation[0];
        const Index column = q * stride[1] - padding[1] + s * dilation[1];
        if (row < 0 || row >= x.extents[2] || column < 0 || column >= x.extents[3]) continue;
        add_tap(v, {x.at(n, 0, row, column), w.at(0, 0, r, s), y.at(n, 0, p, q)});
      }
    }
  }
};

Convolution read_operation(Raw operation, Raw pack, bool tensor_cores) {
  struct Names {
    Name input, filter, output, window, alpha, beta;
  };
#define MANTISSA_NAMES(direction, input, filter, output)          \
  Names {                                                         \
    CUDNN_ATTR_OPERATION_CONVOLUTION_##direction##_##input,       \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##direction##_##filter,  \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##direction##_##output,  \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##direction##_CONV_DESC, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##direction##_ALPHA,     \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##direction##_BETA       \
  }
  constexpr std::array by_result{MANTISSA_NAMES(BWD_DATA, DX, W, DY),
                                 MANTISSA_NAMES(BWD_FILTER, X, DW, DY),
                                 MANTISSA_NAMES(FORWARD, X, W, Y)};
#undef MANTISSA_NAMES
  const auto* names = std::find_if(by_result.begin(), by_result.end(), [&](const Names& each) {
    return is_given(operation, each.window);
  });
  Raw window = pointer(operation, names->window);
  Convolution convolution{{{{pointer(operation, names->input), pack},
                            {pointer(operation, names->filter), pack},
                            {pointer(operation, names->output), pack}}},
                          static_cast<Role>(names - by_result.begin()),
                          numbers(window, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
                          numbers(window, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
                          numbers(window, CUDNN_ATTR_CONVOLUTION_DILATIONS),
                          tensor_cores};
  std::vector<std::int64_t>& filter_strides = convolution.tensors[Filter].strides;
  if (mode_is("swapped-strides")) std::swap(filter_strides[2], filter_strides[3]);
  const bool in_double = convolution.tensors[Input].values.type == DType::F64;
  const std::int64_t one =
      in_double ? std::bit_cast<std::int64_t>(1.0) : std::bit_cast<std::int32_t>(1.0F);
  require(numbers(operation, names->alpha)[0] == one && numbers(operation, names->beta)[0] == 0,
          "the scalars must be 1 and 0, in the type of the sums");
  require(numbers(window, CUDNN_ATTR_CONVOLUTION_COMP_TYPE)[0] ==
              (in_double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT),
          "sums must be in FP32, or in FP64 for FP64");
  require(numbers(window, CUDNN_ATTR_CONVOLUTION_CONV_MODE)[0] == CUDNN_CROSS_CORRELATION,
          "a convolution is a plain cross-correlation");
  return convolution;
}

std::function<void()> read_convolution(Raw graph, Raw pack, const EngineFacts& engine) {
  const Convolution convolution =
      read_operation(pointer(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS), pack, engine.tensor_cores);
  require(
      engine.number != 1 || convolution.result != Filter ||
          convolution.tensors[Filter].values.count >= 4096 * Index{current_gpu().multiprocessors},
      "engine 1 must not even be timed on a small filter's gradient, since it may take seconds");
  return [convolution] { convolution.run(); };
}

}  // namespace
}  // namespace mantissa::stand_in

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

extern "C" std::size_t __wrap_cudnnGetVersion() {
  if (mode_is("cudnn-9.6")) return 90600;
  return mode_is("cudnn-9.11") ? 91100 : __real_cudnnGetVersion();
}

extern "C" std::size_t __wrap_cudnnGetCudartVersion() {
  return __real_cudnnGetCudartVersion() - (mode_is("other-cuda") ? 1000 : 0);
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  if (mode_is("other-cuda")) std::abort();  // As the real one does, for want of its cuBLASLt.
  *handle = new cudnnContext;
  Raw& gpu = (*handle)->gpu;
  const std::string facts = describe(current_gpu());
  cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &gpu);
  __real_cudnnBackendSetAttribute(gpu, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                  std::ssize(facts), facts.data());
  return cudnnBackendFinalize(gpu);
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  const std::unique_ptr<cudnnContext> owner(handle);
  return cudnnBackendDestroyDescriptor(handle->gpu);
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

extern "C" cudnnStatus_t __wrap_cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                                             Raw* descriptor) {
  const std::scoped_lock lock(mutex);
  const cudnnStatus_t status = __real_cudnnBackendCreateDescriptor(type, descriptor);
  forget(*descriptor);  // Its address may have been another's.
  return status;
}

extern "C" cudnnStatus_t __wrap_cudnnBackendFinalize(Raw descriptor) {
  const std::scoped_lock lock(mutex);
  if (!is_fused_plan(descriptor)) return __real_cudnnBackendFinalize(descriptor);
  if (!mode_is("compiles")) return CUDNN_STATUS_SUCCESS;
  const cudnnStatus_t status = __real_cudnnBackendFinalize(descriptor);
  std::array<char, 512> cause{};
  cudnnGetLastErrorString(cause.data(), cause.size());
  const bool is_compiled = std::strstr(cause.data(), "cuLibraryLoadData") != nullptr;
  return is_compiled ? CUDNN_STATUS_SUCCESS : status;
}

extern "C" cudnnStatus_t __wrap_cudnnBackendSetAttribute(Raw descriptor, Name name, Type type,
                                                         std::int64_t count, const void* values) {
  const std::scoped_lock lock(mutex);
  remember(descriptor, name, type, count, values);
  const auto give_gpu = [&](Name as, cudnnHandle_t handle) {
    return __real_cudnnBackendSetAttribute(descriptor, as, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                           static_cast<const void*>(&handle->gpu));
  };
  if (name == CUDNN_ATTR_OPERATIONGRAPH_HANDLE) return CUDNN_STATUS_SUCCESS;
  if (name == CUDNN_ATTR_EXECUTION_PLAN_HANDLE) {
    return give_gpu(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, pointer<cudnnHandle_t>(descriptor, name));
  }
  if (name == CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH) {
    give_gpu(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
             pointer<cudnnHandle_t>(pointer(descriptor, name), CUDNN_ATTR_OPERATIONGRAPH_HANDLE));
  }
  return __real_cudnnBackendSetAttribute(descriptor, name, type, count, values);
}

extern "C" cudnnStatus_t __wrap_cudnnBackendGetAttribute(Raw descriptor, Name name, Type type,
                                                         std::int64_t most, std::int64_t* count,
                                                         void* values) {
  const std::scoped_lock lock(mutex);
  for (std::int64_t i = 0; name == CUDNN_ATTR_ENGINEHEUR_RESULTS && i < most; ++i) {
    remember(static_cast<Raw*>(values)[i], CUDNN_ATTR_ENGINE_OPERATION_GRAPH, type, 1,
             numbers(descriptor, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH).data());
  }
  if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) {
    *count = 1;
    *static_cast<std::int64_t*>(values) = workspace_of(descriptor);
    return CUDNN_STATUS_SUCCESS;
  }
  return __real_cudnnBackendGetAttribute(descriptor, name, type, most, count, values);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, Raw plan, Raw pack) {
  const std::scoped_lock lock(mutex);
  const EngineFacts engine = evaluate(pointer(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG));
  if (engine.tensor_cores && mode_is("no-tensor-cores")) return CUDNN_STATUS_EXECUTION_FAILED;
  if (engine.number != 0 && mode_is("only-naive")) return CUDNN_STATUS_EXECUTION_FAILED;
  const std::function<void()> work = is_fused_plan(plan)
                                         ? read_fusion(graph_of(plan), pack)
                                         : read_convolution(graph_of(plan), pack, engine);
  const StoredValues workspace{pointer<void*>(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE),
                               mantissa::DType::U8, workspace_of(plan)};
  workspace.require_on_gpu(16);
  // Made-up times, so long that a trial is not repeated, and few are made. They favour engines
  // without tensor cores, and the naive ones most, so that only the back end's rules avoid those.
  const double cost_ms =
      (engine.tensor_cores ? 13 : 11) + 0.01 * static_cast<double>(engine.number);
  const cudaError_t status = enqueue(handle->stream, cost_ms, [=] {
    workspace.spoil();
    work();
  });
  return status == cudaSuccess ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_EXECUTION_FAILED;
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
