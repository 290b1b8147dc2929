// Every op in plain scalar code on doubles. It shares no math with a back end.
#pragma once

#include "core/backend/program.hpp"

namespace mantissa::test {

/// Each tensor's values, by id.
using Values = std::vector<std::vector<double>>;

double stored_as(DType type, double value);

void run_reference(const Program& program, Values& values);

}  // namespace mantissa::test
