// Every op in plain scalar code on doubles. It shares no math with a back end.
#pragma once

#include "core/backend/self_test/op_case.hpp"

namespace mantissa::test {

double stored_as(DType type, double value);

void run_reference(const Program& program, TensorValues& values);

}  // namespace mantissa::test
