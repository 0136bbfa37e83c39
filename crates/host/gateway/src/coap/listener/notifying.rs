//! From a change to its notification: the store clears the context, and the application answers
//! the observed request anew.

use pqair_edhoc::coap::{Code, Content};
use pqair_edhoc::edhoc::ConnectionId;
use pqair_edhoc::server::Transmit;
use pqair_edhoc::server::many::{Table, Unsent};
use pqair_host::clock;

use super::{Listener, Message};
use crate::application::Answer;
use crate::coap::{Gateway, Ticket};

impl Listener {
    /// A registration that is repeated for Echo has a new token, and reaches no application.
    pub(super) fn follow_registration(&mut self, gateway: &Gateway, id: &ConnectionId) {
        if let Some(observer) = self.observers.get_mut(id)
            && let Some(new) = gateway.channels.get(id).and_then(|it| it.registration())
            && new.has_resource_of(&observer.registration)
            && !new.is_cancellation()
        {
            observer.registration = new;
        }
    }

    pub(super) fn changed(&mut self, gateway: &Gateway, identity: &str) {
        for id in self.observers.of(identity) {
            self.observers.get_mut(&id).into_iter().for_each(|it| it.is_stale = true);
            self.refresh(gateway, id);
        }
    }

    /// Starts on a notification, if one may be due and none is under way.
    pub(super) fn refresh(&mut self, gateway: &Gateway, id: ConnectionId) {
        let observer = self.observers.get_mut(&id).filter(|_| self.draining.is_none());
        if let Some(observer) = observer.filter(|it| it.is_stale && !it.is_asking) {
            (observer.is_stale, observer.is_asking) = (false, true);
            self.clear_notification(gateway, id);
        }
    }

    /// Tries again at the next tick.
    pub(super) fn postpone(&mut self, id: ConnectionId) {
        if let Some(observer) = self.observers.get_mut(&id) {
            (observer.is_stale, observer.is_asking) = (true, false);
            self.postponed.insert(id);
        }
    }

    pub(super) fn ask_for_notification(&mut self, id: &ConnectionId) {
        let Some(observer) = self.observers.get_mut(id) else { return };
        let (ticket, peer, request) =
            (observer.ticket, observer.peer.clone(), observer.request.clone());
        let Ok(request) = Content::parse(&request) else { return };
        let reply = self.reply(ticket, Message::Notification);
        self.application.request(&peer, &request, reply);
    }

    pub(super) fn notify(&mut self, gateway: &mut Gateway, ticket: Ticket, answer: &Answer) {
        let id = ticket.id;
        let Some(observer) = self.observers.get_mut(&id).filter(|it| it.ticket == ticket) else {
            return;
        };
        if answer.code == Code::UNAVAILABLE {
            return self.postpone(id);
        }
        observer.is_asking = false;
        let registration = observer.registration;
        if let Some(numbers) = self.observers.next(&id, answer)
            && let Some(channel) = gateway.channels.find(&id)
            && let Some(to) = channel.address()
        {
            let (response, out) = (answer.response(), &mut self.out);
            match gateway.dispatcher.notify(channel, &registration, numbers, &response, out) {
                Ok(len) => {
                    let sent = (to, &out[..len]);
                    self.observers.sent(id, answer, sent, &gateway.settings, clock::now());
                    self.send(Some(Transmit { to, len }));
                    gateway.track_transfer(id);
                }
                Err(Unsent::Busy) => return self.postpone(id),
                Err(Unsent::Unreachable) => self.observers.remove(&id),
            }
        }
        if !answer.is_observable {
            self.observers.remove(&id);
        }
        self.refresh(gateway, id);
    }
}
