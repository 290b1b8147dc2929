// The colours of charts, on paper and on a dark screen.
#pragma once

#include <QColor>

#include "core/backend/tensor.hpp"

class QPalette;

namespace mantissa::ui {

struct Theme {
  bool dark = false;

  static Theme of(const QPalette& palette);

  QColor paper() const { return dark ? QColor(0x22, 0x25, 0x2a) : QColor(Qt::white); }
  QColor ink() const { return dark ? QColor(0xe8, 0xea, 0xed) : QColor(0x1f, 0x23, 0x28); }
  QColor muted_ink() const { return faded(ink(), 0.7); }
  QColor grid() const { return faded(ink(), 0.12); }

  /// Opaque, since Qt Charts draws a translucent line darker at every joint.
  QColor faded(const QColor& colour, double strength) const;

  QColor run(int place) const;
  QColor purpose(Purpose purpose) const;
};

}  // namespace mantissa::ui
