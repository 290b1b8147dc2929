// The colours of charts, on paper and on a dark screen.
#pragma once

#include <QColor>

#include "core/backend/tensor.hpp"

class QPalette;

namespace mantissa::ui {

struct Look;

struct Theme {
  bool dark = false;

  static Theme of(const QPalette& palette);

  QColor paper() const { return dark ? QColor(0x22, 0x25, 0x2a) : QColor(Qt::white); }
  QColor ink() const { return dark ? QColor(0xe8, 0xea, 0xed) : QColor(0x1f, 0x23, 0x28); }
  QColor muted_ink() const { return faded(ink(), 0.7); }
  QColor grid() const { return faded(ink(), 0.12); }

  /// Behind the cards.
  QColor canvas() const { return dark ? QColor(0x17, 0x19, 0x1d) : QColor(0xf3, 0xf4, 0xf6); }
  QColor border() const { return faded(ink(), dark ? 0.18 : 0.14); }
  QColor accent() const { return dark ? QColor(0x6c, 0xa8, 0xf5) : QColor(0x1f, 0x62, 0xc9); }
  QColor warning() const { return dark ? QColor(0xff, 0x8a, 0x7a) : QColor(0xbc, 0x2e, 0x1f); }
  /// Opaque, since Qt Charts draws a translucent line darker at every joint.
  QColor faded(const QColor& colour, double strength) const;

  QColor run(int place) const;
  QColor run(const Look& look) const;
  QColor purpose(Purpose purpose) const;
};

inline QColor translucent(QColor colour, float opacity) {
  colour.setAlphaF(opacity);
  return colour;
}

}  // namespace mantissa::ui
