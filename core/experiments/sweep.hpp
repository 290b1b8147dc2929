// A sweep: a run for each point of a grid.
#pragma once

#include <vector>

#include "core/runs/cell.hpp"
#include "core/runs/record.hpp"

namespace mantissa {

struct Sweep {
  Experiment experiment;
  std::vector<Cell> cells;

  static constexpr Index max_cells = 2000;

  double seconds() const {
    double sum = 0;
    for (const Cell& cell : cells) sum += cell.seconds;
    return sum;
  }
};

}  // namespace mantissa
