//! A stand-in for Spark's 4.4 branch: captures of 4.3.0, changed as that branch's `DeployMessage.scala` and
//! `ApplicationDescription.scala` differ.

use std::sync::Arc;

use spark_rpc::frame::{Envelope, Frame, Kind};
use spark_rpc::java::{self, Field, Object, Value};

use crate::connection::anonymous;
use crate::support::{capture, frame, message, value, with_suid};

fn encode_message(message: &Value) -> Vec<u8> {
    let envelope = Envelope::open(&frame("4.3.0", 3).body).unwrap().0;
    Frame::new(Kind::OneWay, envelope.wrap(&java::write(message))).encode()
}

fn get_object(value: &mut Value) -> &mut Object {
    let Value::Object(object) = value else { panic!("{value:?} is not an object") };
    Arc::make_mut(object)
}

fn build_registration_with_hold_enabled() -> Value {
    let mut registration = value(&frame("4.3.0", 3));
    let layer = get_object(&mut registration).layers.last_mut().unwrap();
    let index = layer.class.fields.iter().position(|field| field.name == "appDescription").unwrap();
    let description = get_object(&mut layer.values[index]);
    let layer = description.layers.last_mut().unwrap();
    let class = Arc::make_mut(&mut layer.class);
    class.suid += 1;
    class.fields.insert(0, Field { kind: b'Z', name: "holdEnabled".into() });
    layer.values.insert(0, Value::Boolean(true));
    description.class = layer.class.clone();
    registration
}

#[tokio::test]
async fn an_added_field_and_the_hold_status_message_are_ignored() {
    let fields = vec![("held", Value::Boolean(false)), ("supported", Value::Boolean(true)), ("appId", "app".into())];
    let hold_status = Object::new("org.apache.spark.deploy.DeployMessages$ApplicationHoldUpdated", 1, fields);
    let [registration, hold_status] =
        [build_registration_with_hold_enabled(), hold_status.into()].each_ref().map(encode_message);
    let (_peer, mut connection) =
        anonymous(&[capture("4.3.0", 1), registration, hold_status, capture("4.3.0", 5)]).await;
    for capture_number in [3, 5] {
        assert!(connection.incoming.next().await.unwrap().unwrap().message == message("4.3.0", capture_number));
    }
}

#[tokio::test]
async fn a_registration_from_an_unknown_release_is_flagged() {
    let profile_suid = -1872747411836192885;
    for (suid, expected) in [(profile_suid, true), (42, false)] {
        let registration = with_suid(capture("4.3.0", 3), profile_suid, suid);
        let (_peer, mut connection) = anonymous(&[capture("4.3.0", 1), registration]).await;
        assert_eq!(connection.incoming.next().await.unwrap().unwrap().is_known_release, expected);
    }
}
