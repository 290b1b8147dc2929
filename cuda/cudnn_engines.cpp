#include "cuda/cudnn_engines.hpp"

#include <fmt/core.h>

#include <array>

#include "core/base/text.hpp"
#include "cuda/cudnn_attention.hpp"

namespace mantissa::cuda {
namespace {

/// What differs between a convolution and its two gradients.
struct Direction {
  cudnnBackendDescriptorType_t operation;
  Descriptor::Name input, filter, output, convolution, alpha, beta;
  std::int64_t input_id, filter_id, output_id;
};

constexpr std::array<Direction, 3> directions{
    {{CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
      'a', 'b', 'o'},
     {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA, 'o', 'b', 'a'},
     {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA, 'a', 'o', 'b'}}};

/// cuDNN names the axes in NCHW order whatever the layout; the strides say NHWC.
Descriptor describe_tensor(const Shape& shape, Format format, std::int64_t id) {
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, data_type(format))
      .set_integers(CUDNN_ATTR_TENSOR_DIMENSIONS, {shape.n, shape.c, shape.h, shape.w})
      .set_integers(CUDNN_ATTR_TENSOR_STRIDES, {shape.per_item(), 1, shape.w * shape.c, shape.c})
      .set_integers(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
      .set_integers(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {convolution_alignment})
      .finalize();
}

Descriptor describe_window(const Window& window, Format format) {
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
           format == Format::FP64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set_integers(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
      .set_integers(CUDNN_ATTR_CONVOLUTION_DILATIONS, {window.y.dilation, window.x.dilation})
      .set_integers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {window.y.stride, window.x.stride})
      .set_integers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {window.y.padding, window.x.padding})
      .set_integers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {window.y.padding, window.x.padding})
      .finalize();
}

RunnableGraph describe_convolution(cudnnHandle_t handle, const ConvolutionProblem& convolution,
                                   Format format) {
  const Direction& names = directions.at(static_cast<std::size_t>(convolution.result));
  Descriptor operation(names.operation);
  operation.set(names.input, describe_tensor(convolution.input, format, names.input_id))
      .set(names.filter, describe_tensor(convolution.filter, format, names.filter_id))
      .set(names.output, describe_tensor(convolution.output, format, names.output_id))
      .set(names.convolution, describe_window(convolution.window, format));
  if (format == Format::FP64) {
    operation.set(names.alpha, CUDNN_TYPE_DOUBLE, 1.0).set(names.beta, CUDNN_TYPE_DOUBLE, 0.0);
  } else {
    operation.set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F).set(names.beta, CUDNN_TYPE_FLOAT, 0.0F);
  }
  return {Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
              .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation.finalize())
              .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle)
              .finalize(),
          {'a', 'b', 'o'}};
}

std::vector<Descriptor> configurations(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  if (!heuristic.try_finalize()) return {};
  return heuristic.parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                         heuristic.count_of_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS));
}

Index number_of(const Descriptor& engine) {
  return engine.value<std::int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64);
}

/// As cuDNN's own logs and errata name it: `eng28_k2=3_k13=0`.
std::string name_of(const Descriptor& configuration, const Descriptor& engine) {
  std::vector<std::string> knobs;
  for (const Descriptor& knob :
       configuration.parts(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR,
                           CUDNN_KNOB_TYPE_COUNTS)) {
    const auto type =
        knob.value<cudnnBackendKnobType_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE);
    knobs.push_back(
        fmt::format("_k{}={}", static_cast<int>(type),
                    knob.value<std::int64_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64)));
  }
  std::sort(knobs.begin(), knobs.end());
  return fmt::format("cuDNN eng{}{}", number_of(engine), join(knobs, ""));
}

/// Engine 0 is a plain loop. A filter gradient's engine 1 adds all pixels in one chain, so it has
/// work for every multiprocessor only if the filter is large.
bool is_naive(const Descriptor& engine, const ConvolutionProblem& problem, Index multiprocessors) {
  constexpr Index tile_values = Index{64} * 64;
  const Index number = number_of(engine);
  return number == 0 || (number == 1 && problem.result == op::ConvResult::Filter &&
                         problem.filter.elements() < tile_values * multiprocessors);
}

bool compiles_at_run_time(const Descriptor& engine) {
  const auto notes = engine.values<cudnnBackendBehaviorNote_t>(
      CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
  return std::count(notes.begin(), notes.end(), CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) > 0;
}

/// Nothing if the engine would change what a recipe means.
std::optional<EngineKind> kind_by_notes(const Descriptor& engine) {
  bool tensor_cores = false;
  for (const auto note : engine.values<cudnnBackendNumericalNote_t>(
           CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
           CUDNN_NUMERICAL_NOTE_TYPE_COUNT)) {
    if (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE) {
      tensor_cores = true;
    } else if (note != CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP) {
      // Any other is about a loss of precision or of repeatability: Winograd, FFT, atomics.
      return std::nullopt;
    }
  }
  return tensor_cores ? EngineKind::TensorCores : EngineKind::Plain;
}

Engine build_engine(cudnnHandle_t handle, const RunnableGraph& graph,
                    const Descriptor& configuration, Index workspace_bytes) {
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle)
      .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
  if (!plan.try_finalize() || plan.value<std::int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                                       CUDNN_TYPE_INT64) > workspace_bytes) {
    return {};
  }
  // cuDNN reads a scalar through a pointer that is not const, while the work is queued.
  return [handle, plan, ids = graph.ids, scalars = graph.scalars](const Operands& operands,
                                                                  cudaStream_t stream) mutable {
    std::vector pointers = operands.tensors;
    if (pointers.empty()) pointers = {operands.a, operands.b, operands.out};
    for (float& scalar : scalars) pointers.push_back(&scalar);
    Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, std::ssize(ids), ids.data())
        .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::ssize(pointers),
             static_cast<const void*>(pointers.data()))
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, operands.workspace)
        .finalize();
    check(cudnnSetStream(handle, stream), "running cuDNN");
    check(cudnnBackendExecute(handle, plan.get(), pack.get()), "running cuDNN");
  };
}

/// `kind_of` gives an engine's kind, or nothing for one that must not be used.
template <class Describe, class KindOf>
Search search_heuristics(cudnnHandle_t handle, const Demand& demand, const Describe& describe,
                         const KindOf& kind_of) {
  const auto candidates = [=](cudnnBackendHeurMode_t mode) {
    Candidates found;
    const RunnableGraph graph = describe();
    for (const Descriptor& configuration : configurations(graph.graph, mode)) {
      const Descriptor engine =
          configuration.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
              .at(0);
      const std::optional<EngineKind> kind = kind_of(engine);
      if (!kind || !demand.admits(*kind)) continue;
      found.push_back({name_of(configuration, engine), [=] {
                         return build_engine(handle, graph, configuration, demand.workspace_bytes);
                       }});
    }
    return found;
  };
  Search search;
  for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_B, CUDNN_HEUR_MODE_FALLBACK})
    search.emplace_back([=] { return candidates(mode); });
  return search;
}

}  // namespace

Cudnn::Cudnn(Index multiprocessors) : multiprocessors_(multiprocessors) {
  check(cudnnCreate(&handle_), "starting cuDNN");
}

Cudnn::~Cudnn() {
  cudnnDestroy(handle_);
}

std::string Cudnn::version() {
  return version_text(cudnnGetVersion());
}

Search Cudnn::search(const ConvolutionProblem& problem, const Demand& demand) const {
  return search_heuristics(
      handle_, demand, [=, this] { return describe_convolution(handle_, problem, demand.format); },
      [=, this](const Descriptor& engine) -> std::optional<EngineKind> {
        // Compiling for each of a model's convolutions would hold up a run's start by seconds.
        if (compiles_at_run_time(engine)) return std::nullopt;
        const std::optional<EngineKind> kind = kind_by_notes(engine);
        const bool is_slow =
            kind == EngineKind::Plain && is_naive(engine, problem, multiprocessors_);
        return is_slow ? EngineKind::Naive : kind;
      });
}

// All of these engines compile at run time, but a model's layers share a few problems.
Search Cudnn::search(const AttentionProblem& problem, const Demand& demand) const {
  return search_heuristics(
      handle_, demand, [=, this] { return describe_attention(handle_, problem); }, &kind_by_notes);
}

}  // namespace mantissa::cuda
