// Programs without their copies against the same programs with them.
#include "core/compile/passes.hpp"
#include "core/diagnostics/shadow_step.hpp"
#include "core/graph/ops/views.hpp"
#include "core/train/state_transfer.hpp"
#include "tests/support/archives.hpp"
#include "tests/support/op_bench.hpp"
#include "tests/support/small_run.hpp"

namespace mantissa::test {
namespace {

Index copies_in(const Program& program) {
  return std::ranges::count_if(program.instructions, [](const Instruction& each) {
    const auto* map = std::get_if<op::Map>(&each.op);
    return map != nullptr && map->function == Function::Copy;
  });
}

/// A bench keeps its tensors in the state, where the pass would leave them alone.
Program without_copies(Program program, std::vector<TensorId> outputs,
                       std::span<const LayerTaps> taps = {}) {
  std::vector<Tensor> tensors = program.tensors;
  for (Tensor& tensor : program.tensors) tensor.space = Space::Arena;
  program.outputs = std::move(outputs);
  return {std::move(tensors), drop_copies({std::move(program)}, taps, true).program.instructions};
}

/// A matmul of 2×3 pairs of matrices, with a copy of each operand before it and of its result
/// after.
struct CopiedMatmul {
  explicit CopiedMatmul(const std::array<AxisOrder, 3>& orders, Format format = Format::FP32,
                        Index rows = 5, Index columns = 4, Index depth = 7)
      : bench(format) {
    const std::array<Dims, 3> dims{
        {{2, 3, rows, depth}, {2, 3, depth, columns}, {2, 3, rows, columns}}};
    for (std::size_t each = 0; each < dims.size(); ++each) {
      views.at(each) = bench.strided(dims.at(each), orders.at(each));
      dense.at(each) = bench.strided(dims.at(each));
    }
    bench.add(ops::copy_op(dims[0], dense[0], views[0]));
    bench.add(ops::copy_op(dims[1], dense[1], views[1]));
    bench.add(op::MatMul{dense[0].tensor, dense[1].tensor, dense[2].tensor, rows, columns, depth,
                         false, false, format, no_tensor, 6});
    bench.add(ops::copy_op(dims[2], views[2], dense[2]));
  }

  Program without_copies(Program program, std::span<const LayerTaps> taps = {}) const {
    return test::without_copies(std::move(program), {views[2].tensor}, taps);
  }

  std::vector<double> result_of(const Program& program) const {
    return run_guarded(cpu(), program, bench.values())[views[2].tensor];
  }

  OpBench bench;
  std::array<Strided, 3> views, dense;
};

TEST(DropCopies, AMatmulTakesEveryViewThatHasContiguousRowsOrColumns) {
  std::vector<AxisOrder> orders{row_major_order(4)};
  for (AxisOrder order = orders.front(); std::ranges::next_permutation(order).found;)
    orders.push_back(order);
  for (Index trial = 0; trial < 120; ++trial) {
    SCOPED_TRACE(trial);
    const RandomStream random(4, Draw::Shapes, trial);
    const auto order = [&](Index draw) { return orders[random.below(draw, std::ssize(orders))]; };
    const std::array chosen{order(0), order(1), order(2)};
    const CopiedMatmul matmul(chosen, trial % 2 == 0 ? Format::FP32 : Format::BF16);
    const Program lean = matmul.without_copies(matmul.bench.program());
    EXPECT_EQ(copies_in(lean),
              std::ranges::count_if(chosen, [](const AxisOrder& each) { return each.back() < 2; }));
    EXPECT_EQ(matmul.result_of(lean), matmul.result_of(matmul.bench.program()));

    const auto extent = [&](Index draw) { return 1 + random.below(draw, 2); };
    const CopiedMatmul thin(chosen, Format::BF16, extent(3), extent(4), extent(5));
    EXPECT_EQ(thin.result_of(thin.without_copies(thin.bench.program())),
              thin.result_of(thin.bench.program()));
  }
}

TEST(DropCopies, KeepsACopyThatIsReadByAProbeOrWhoseEndsChange) {
  const AxisOrder heads{0, 2, 1, 3};
  const CopiedMatmul matmul({heads, heads, heads});
  const Program& whole = matmul.bench.program();
  ASSERT_EQ(copies_in(matmul.without_copies(whole)), 0);
  for (const Strided& tapped : matmul.dense) {
    const std::array taps{LayerTaps{Tap{tapped.tensor, Walk({}, {}, {})}}};
    EXPECT_EQ(copies_in(matmul.without_copies(whole, taps)), 1);
  }
  // The source is overwritten before the matmul, or the destination is filled after it.
  for (const auto& [view, place] : {std::pair(0, 2), {2, 3}}) {
    Program program = whole;
    const TensorId id = matmul.views.at(view).tensor;
    program.instructions.insert(
        program.instructions.begin() + place,
        {ops::copy_op({whole[id].shape.elements()}, {id, {1}}, Strided::of_constant(0))});
    EXPECT_EQ(matmul.result_of(matmul.without_copies(program)), matmul.result_of(program));
  }
}

/// Attention on copies of the first `sources` thirds of a projection, with its positions first, and
/// with `extra` values after each row.
struct CopiedAttention {
  CopiedAttention(Index sources, Index extra) {
    const Dims dims{3, 2, 5, 8};
    const Index row = 48 + extra;
    const TensorId projection = bench.tensor({.n = 15, .c = row});
    std::array<Strided, 3> heads;
    for (Index each = 0; each < 3; ++each) {
      heads.at(each) = bench.strided(dims);
      if (each < sources)
        bench.add(
            ops::copy_op(dims, heads.at(each), {projection, {row, 8, 3 * row, 1}, 16 * each}));
    }
    const Strided y = bench.strided(dims);
    bench.add(op::Attention{{3, 2, 2, 5, 5, 8, 8, 0.5, false, heads[0], heads[1], heads[2], y,
                             bench.tensor({.c = 30})}});
    result = bench.strided(dims, {2, 0, 1, 3});
    bench.add(ops::copy_op(dims, result, y));
    // What reads the projection last, and so keeps it alive.
    if (extra > 0) bench.add(op::Convert{projection, bench.tensor({.n = 15, .c = row})});
  }

  OpBench bench{Format::FP32};
  Strided result;
};

TEST(DropCopies, AttentionTakesViewsThatAreAlignedAndCostNoMemory) {
  for (const auto& [sources, extra, kept] :
       {std::tuple(3, 0, 0), {3, 8, 0}, {3, 4, 3}, {1, 0, 1}, {1, 8, 0}}) {
    const CopiedAttention attention(sources, extra);
    const TensorId result = attention.result.tensor;
    const Program lean = without_copies(attention.bench.program(), {result});
    EXPECT_EQ(copies_in(lean), kept) << sources << " " << extra;
    EXPECT_EQ(run_guarded(cpu(), lean, attention.bench.values())[result],
              attention.bench.run()[result]);
  }
}

Experiment explicit_attention(const std::string& model, const std::string& precision) {
  Experiment experiment = model == "language"
                              ? archive_experiment(model, {precision})
                              : Experiment{{.model = model, .batch = 4}, {precision}};
  if (model == "vit") experiment.settings.data = "shapes";
  experiment.settings.attention = AttentionKind::Explicit;
  return experiment;
}

TEST(DropCopies, LeavesATransformerWithNone) {
  Experiment experiment = explicit_attention("gpt", "bf16");
  for (const AttentionKind kind : {AttentionKind::Fused, AttentionKind::Explicit}) {
    experiment.settings.attention = kind;
    EXPECT_EQ(copies_in(plan_experiment(experiment, cpu()).compiled.front().step.program), 0);
  }
}

// It reshapes each head twice. Its mask is copied, and so is the gradient for its last projection.
TEST(DropCopies, LeavesMultiheadAttentionWithTwo) {
  const auto setup = plan_experiment(archive_experiment("language", {"fp32"}), cpu());
  EXPECT_EQ(copies_in(setup.compiled.front().step.program), 2);
}

/// The CPU's kernels, with the copies that a GPU's program has.
struct DenseMatmuls final : WorkspaceRule {
  Index workspace_bytes(const Program& program, const Op& op) override {
    return cpu().workspace_bytes(program, op);
  }
  bool has_epilogues() const override { return true; }
};

std::vector<std::vector<double>> samples_of(const CompiledModel& compiled, SmallRun& run) {
  const auto arena = cpu().allocate(compiled.arena_bytes);
  ShadowStep step(compiled, cpu(), *arena);
  copy_state(compiled, run.train_state.buffer(), step.state());
  std::vector<std::vector<double>> samples;
  for (const auto& layer : step.sample_step(run.train_state.batch(), always).value_or(Samples())) {
    for (const auto kind : Samples::value_type::all) samples.push_back(layer.*kind);
  }
  return samples;
}

TEST(DropCopies, ProbesSeeTheSameBits) {
  for (const char* model : {"gpt", "vit", "language"}) {
    for (const char* precision : {"fp32", "fp16", "bf16"}) {
      SmallRun run(explicit_attention(model, precision));
      run.step();
      const CompiledModel& lean = run.train_state.compiled();
      DenseMatmuls device;
      const CompiledModel copying = compile_model(lean.model, lean.recipe, lean.options, device);
      EXPECT_LT(copies_in(lean.step.program), copies_in(copying.step.program));
      const auto samples = samples_of(lean, run);
      EXPECT_FALSE(samples.empty());
      EXPECT_TRUE(samples == samples_of(copying, run)) << model << " " << precision;
    }
  }
}

// Three matmuls write the parts of one gradient. The parts that are still to come hold anything.
TEST(DropCopies, AFaultIsBlamedOnTheMatmulThatWroteIt) {
  SmallRun run(explicit_attention("gpt", "fp32"));
  run.step();
  CompiledModel compiled = run.train_state.compiled();
  Program& program = compiled.step.program = unfused(compiled.step.program);
  const auto first = std::ranges::find_if(program.instructions, [](const Instruction& each) {
    const auto* matmul = std::get_if<op::MatMul>(&each.op);
    return each.phase == Phase::Backward && matmul != nullptr && matmul->out_walk;
  });
  ASSERT_NE(first, program.instructions.end());
  first->label = "the first";
  const auto arena = cpu().allocate(compiled.arena_bytes);
  ShadowStep step(compiled, cpu(), *arena);
  const auto blamed_after_filling = [&](const std::vector<TensorId>& tensors, float value) {
    copy_state(compiled, run.train_state.buffer(), step.state());
    const auto fill = [&](std::size_t next) {
      if (&program.instructions[next] != &*first) return true;
      for (const TensorId id : tensors) {
        const std::vector<float> values(program[id].shape.elements(), value);
        arena->write(program[id].offset, std::as_bytes(std::span(values)));
      }
      return true;
    };
    return step.find_fault(run.train_state.batch(), fill).value_or(Fault{"nothing"}).op;
  };
  EXPECT_EQ(blamed_after_filling(access_of(first->op).reads, 1e30F), "the first");
  EXPECT_EQ(blamed_after_filling(access_of(first->op).writes, HUGE_VALF), "nothing");
}

}  // namespace
}  // namespace mantissa::test
