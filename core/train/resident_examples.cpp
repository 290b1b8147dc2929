#include "core/train/resident_examples.hpp"

#include "core/base/parallel.hpp"

namespace mantissa {
namespace {

struct HostTable {
  Index row_bytes;
  std::vector<std::byte> bytes;

  std::span<std::byte> rows(Range range) {
    return std::span(bytes).subspan(range.begin * row_bytes, range.size() * row_bytes);
  }
};

}  // namespace

std::unique_ptr<ResidentExamples> ResidentExamples::upload(const Setup& setup, const Dataset& data,
                                                           Backend& backend, Control& control) {
  if (!backend.info().is_gpu()) return nullptr;
  const BoundProgram& step = setup.compiled.front().step;
  HostTable inputs{step.program[step.inputs].bytes() / setup.settings.step_examples()};
  HostTable targets{setup.data.target_bytes()};
  const std::vector<Index> used = examples_used(setup);
  const Range all{0, std::ssize(used)};
  const Index free = backend.free_bytes();
  const Index runs =
      setup.fits_at_once(free) ? setup.total_bytes() : setup.largest().planned_bytes();
  if (all.size() * (inputs.row_bytes + targets.row_bytes) > (free - runs) / 2) return nullptr;

  auto resident = std::make_unique<ResidentExamples>();
  try {
    resident->inputs_ = backend.allocate(all.size() * inputs.row_bytes);
    resident->targets_ = backend.allocate(all.size() * targets.row_bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  const Index threads = threads_of(setup.settings);
  // A few MiB a thread at a time, so that Stop is heard soon.
  const Index length = std::min(all.size(), threads * ceil_div(Index{4} << 20, inputs.row_bytes));
  for (HostTable* table : {&inputs, &targets}) table->bytes.resize(length * table->row_bytes);
  for (Index number = 0; number < all.pieces(length); ++number) {
    if (!control.proceed()) return nullptr;
    const Range piece = all.piece(number, length);
    for_each_in_parallel({0, piece.size()}, threads, [&](Index row) {
      data.read(Split::Train, used[piece.begin + row], inputs.rows({row, row + 1}),
                targets.rows({row, row + 1}));
    });
    resident->inputs_->write(piece.begin * inputs.row_bytes, inputs.rows({0, piece.size()}));
    resident->targets_->write(piece.begin * targets.row_bytes, targets.rows({0, piece.size()}));
  }
  resident->row_of_.resize(setup.data.train_examples);
  for (Index row = 0; row < all.end; ++row) resident->row_of_[used[row]] = row;
  return resident;
}

void ResidentExamples::find_rows(std::span<const Index> examples, std::vector<Index>& rows) const {
  rows.clear();
  for (const Index example : examples) rows.push_back(row_of_[example]);
}

}  // namespace mantissa
